"""Newton-Euler link by link. A step merges the links that fixed joints hold together, and these kernels do not.

Spatial quantities are in world axes, about the origin of the root link of the robot or object that they belong to.
A free root's six DoFs are the velocities of that same point, and not of its centre of mass as in a step.
"""

from typing import Final

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.spatial import Spatial, at_point, cross_force, power
from sim_core.maths.vectors import Mat3, Vec3, cross, dot
from sim_core.rigid.dynamics.inertia import body_acceleration, body_loads, inertia_at
from sim_core.rigid.dynamics.kinematics import displace_all, forward_kinematics, mount_pose
from sim_core.rigid.model.model import EXPLICIT_EULER, NONE, RK4, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Kinematics, Load

ANGULAR: Final = 0  # the halves of a spatial vector, as numpy sees it
LINEAR: Final = 1


class Part(Struct):
    """The link or object on a mount."""

    root: int  # the mount of its robot's root link; an object's own
    mass: float  # kg
    centre: Vec3  # m, of mass, in its own frame
    inertia: Mat3  # kg m^2, about the centre, in its own axes


class LinkTerms(Struct):
    position: Vec3  # m, in the world frame
    rotation: Mat3
    moment: Vec3  # kg m, its mass times the offset of its centre from the root link
    velocity: Spatial  # rad/s, m/s
    force: Spatial  # N m, N; all but gravity that must act on it for it to move as it does


class DofTerms(Struct):
    motion: Spatial  # at unit velocity
    momentum: Spatial  # of all that it carries, at unit velocity
    force: float  # N m or N, that it must supply


@inline
def _moved(motion: Spatial, offset: Vec3) -> Spatial:
    return Spatial(motion.angular, at_point(motion, offset))


@stage
def rewind(model: Model, state: State, positions: Table[float], velocities: Table[float]) -> None:
    """The positions and velocities that the last step began with, which are those that its forces acted on."""
    lag = 1.0 if model.integrator == EXPLICIT_EULER else (0.5 if model.integrator == RK4 else 0.0)
    for index in range(len(velocities)):  # for now, the velocities that the positions moved by
        velocities[index] = state.velocities[index] - lag * model.timestep * state.accelerations[index]
    displace_all(model, state.positions, velocities, -model.timestep, positions)
    for index in range(len(velocities)):
        velocities[index] = state.velocities[index] - model.timestep * state.accelerations[index]


@stage
def newton_euler(
    model: Model,
    parts: Table[Part],
    positions: Table[float],
    velocities: Table[float],
    accelerations: Table[float],
    kinematics: Kinematics,
    loads: Table[Load],
    links: Table[LinkTerms],
    dofs: Table[DofTerms],
) -> None:
    """Fill the last two tables, which start at zero. The motion is given in a step's coordinates."""
    forward_kinematics(model, positions, velocities, kinematics)
    body_loads(model, kinematics, loads)
    for index in range(len(links)):
        links[index].position, links[index].rotation = mount_pose(model.mounts[index], kinematics)
    for index in range(len(links)):
        part, link, body = parts[index], links[index], model.mounts[index].body
        origin = links[part.root].position
        offset = origin - kinematics.bodies[body].reference
        inertia = inertia_at(
            part.mass, link.position - origin + link.rotation @ part.centre, part.inertia, link.rotation
        )
        acceleration = body_acceleration(model, body, kinematics, loads, accelerations)
        velocity = _moved(kinematics.bodies[body].velocity, offset)
        link.moment, link.velocity = inertia.moment, velocity
        link.force = inertia @ _moved(acceleration, offset) + cross_force(velocity, inertia @ velocity)

        # If a spinning root's origin is not to accelerate, its centre of mass must, and all else along with it.
        spin = kinematics.bodies[model.mounts[part.root].body].velocity.angular
        centripetal = cross(cross(spin, offset), spin)
        dof = model.bodies[body].last_dof
        while dof != NONE:
            terms, motion = dofs[dof], kinematics.motions[dof]
            terms.motion = motion if model.dofs[dof].joint == NONE else _moved(motion, offset)
            momentum = inertia @ terms.motion
            terms.momentum += momentum
            terms.force += power(terms.motion, link.force) + dot(momentum.linear, centripetal)
            dof = model.dofs[dof].parent
