"""Forces from outside: thrusters, rotors, the air, and wrenches that the user applies."""

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.spatial import (
    AT_REST,
    Impedance,
    Inertia,
    Spatial,
    impedance_along,
    impedance_of,
    moved_force,
    point_inertia,
)
from sim_core.maths.vectors import IDENTITY, ZERO, Vec3, clamp, norm
from sim_core.rigid.dynamics.inertia import add_impedance
from sim_core.rigid.dynamics.kinematics import is_asleep, mount_pose, point_velocity
from sim_core.rigid.model.devices import Drag
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import Resistance, Workspace


@kernel
def record_wrench(
    model: Model, work: Workspace, wrenches: Table[Spatial], link: int, wrench: Spatial, point: Vec3
) -> None:
    """Record a wrench about a point against a link, for whoever asks what acted on it."""
    mount = model.mounts[link]
    body = work.kinematics.bodies[mount.body]
    lever = point - body.position - body.rotation @ mount.position
    wrenches[link] += moved_force(wrench, lever)


@stage
def resist(model: Model, work: Workspace, link: int, impedance: Impedance) -> Resistance:
    """Make a link's load fall with its change in velocity."""
    add_impedance(work.loads[model.mounts[link].body], impedance)
    resistance = work.resistances[work.resistance_count]
    resistance.link, resistance.impedance, resistance.of_soil, resistance.sprocket = link, impedance, False, NONE
    work.resistance_count += 1
    return resistance


@stage
def read_resistances(model: Model, state: State, work: Workspace) -> None:
    """Find what each took away, before the integrator alters the solver's velocities."""
    for index in range(work.resistance_count):
        resistance, change = work.resistances[index], AT_REST
        dof, sprocket = model.bodies[model.mounts[resistance.link].body].last_dof, resistance.sprocket
        while dof != NONE:
            change += work.kinematics.motions[dof] * (work.velocities[dof] - state.velocities[dof])
            dof = model.dofs[dof].parent
        impulse = resistance.impedance @ change
        if sprocket != NONE:
            impulse += resistance.belt_coupling * (work.velocities[sprocket] - state.velocities[sprocket])
        resistance.wrench = impulse * (-1.0 / model.timestep)


@stage
def record_resistances(model: Model, work: Workspace) -> None:
    for index in range(work.resistance_count):
        resistance = work.resistances[index]
        wrenches = work.soil_wrenches if resistance.of_soil else work.other_wrenches
        reference = work.kinematics.bodies[model.mounts[resistance.link].body].reference
        record_wrench(model, work, wrenches, resistance.link, resistance.wrench, reference)


@kernel
def _apply(model: Model, work: Workspace, link: int, wrench: Spatial, point: Vec3) -> None:
    body = model.mounts[link].body
    lever = point - work.kinematics.bodies[body].reference
    work.loads[body].force += moved_force(wrench, lever)
    record_wrench(model, work, work.other_wrenches, link, wrench, point)


@inline
def _apply_drag(model: Model, drag: Drag, wind: Vec3, work: Workspace) -> None:
    mount = model.mounts[drag.link]
    origin, rotation = mount_pose(mount, work.kinematics)
    body, centre = work.kinematics.bodies[mount.body], origin + rotation @ drag.centre
    flow = wind - point_velocity(body, centre)
    resistance = drag.linear + 0.5 * model.air_density * drag.area * norm(flow)
    _apply(model, work, drag.link, Spatial(body.velocity.angular * -drag.angular, flow * resistance), centre)
    along = point_inertia(model.timestep * resistance, centre - body.reference)
    about = Inertia(0.0, ZERO, IDENTITY * (model.timestep * drag.angular))
    resist(model, work, drag.link, impedance_of(along + about))


@inline
def has_forces(model: Model, control: Control) -> bool:
    """Whether anything is ever recorded. If not, the records stay at zero untouched."""
    return model.has_outside_forces or control.push_count > 0


@stage
def apply_forces(model: Model, state: State, control: Control, work: Workspace) -> None:
    for link in range(len(model.mounts)):
        if not is_asleep(state, model.bodies[model.mounts[link].body].tree):
            work.soil_wrenches[link] = work.other_wrenches[link] = AT_REST
    for index in range(control.push_count):
        push = control.pushes[index]
        if state.step < push.expires:
            origin, rotation = mount_pose(model.mounts[push.link], work.kinematics)
            _apply(model, work, push.link, Spatial(push.torque, push.force), origin + rotation @ push.position)
    for index in range(len(model.thrusters)):
        thruster = model.thrusters[index]
        wanted = clamp(work.commands[thruster.command].effort, thruster.lower, thruster.upper)
        work.thrusts[index] = state.thrusts[index] + thruster.response * (wanted - state.thrusts[index])
        origin, rotation = mount_pose(model.mounts[thruster.link], work.kinematics)
        force, point = (rotation @ thruster.axis) * work.thrusts[index], origin + rotation @ thruster.position
        _apply(model, work, thruster.link, Spatial(force * thruster.torque_ratio, force), point)
    for index in range(len(model.rotors)):
        rotor = model.rotors[index]
        mount, speed = model.mounts[rotor.link], state.velocities[rotor.dof]
        axis = work.kinematics.motions[rotor.dof].angular
        wrench = Spatial(axis * -rotor.torque_coefficient, axis * rotor.thrust_coefficient) * (speed * abs(speed))
        _apply(model, work, rotor.link, wrench, mount_pose(mount, work.kinematics)[0])
        resistance = model.timestep * rotor.torque_coefficient * abs(speed)
        resist(model, work, rotor.link, impedance_along(Spatial(axis, ZERO), resistance))
    for index in range(len(model.drags)):
        if not is_asleep(state, model.bodies[model.mounts[model.drags[index].link].body].tree):
            _apply_drag(model, model.drags[index], work.wind, work)
