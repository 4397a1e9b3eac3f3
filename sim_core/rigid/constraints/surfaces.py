"""What two touching surfaces make together: their friction, and how they move past each other."""

from typing import NamedTuple

from sim_core.jit.kernel import inline
from sim_core.maths.vectors import ZERO, Mat3, Vec3, cross, dot, perpendicular, reject, square, unit
from sim_core.rigid.constraints.rows import End
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import GROUND, Material, Shape
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Kinematics


class Side(NamedTuple):
    material: Material
    end: End
    velocity: Vec3  # m/s, of its surface at the contact
    given: Vec3  # m/s, the part of that which no force can change
    inverse_mass: float  # 1/kg


@inline
def belt_motion(shape: Shape, kinematics: Kinematics, inward: Vec3) -> Vec3:
    """The velocity of a belt's surface at unit speed of its sprocket, where it is pressed along `inward`."""
    return cross(inward, kinematics.motions[shape.belt].angular) * shape.belt_radius


@inline
def side_of(model: Model, state: State, kinematics: Kinematics, index: int, point: Vec3, inward: Vec3) -> Side:
    if index == GROUND:
        return Side(model.ground.material, End(NONE, ZERO, ZERO), ZERO, ZERO, 0.0)
    shape = model.shapes[index]
    body = kinematics.bodies[shape.body]
    velocity = point_velocity(body, point)
    if shape.tree == NONE:
        return Side(shape.material, End(NONE, ZERO, ZERO), velocity, velocity, 0.0)
    end = End(model.bodies[shape.body].last_dof, point - body.reference, ZERO)
    if shape.belt != NONE and square(belt_motion(shape, kinematics, inward)) > 0.0:
        end = End(shape.belt, end.offset, belt_motion(shape, kinematics, inward))
        velocity += end.belt * state.velocities[shape.belt]
    return Side(shape.material, end, velocity, ZERO, shape.inverse_mass)


@inline
def friction_axes(normal: Vec3, first: Material, second: Material, kinematics: Kinematics) -> tuple[Mat3, float]:
    """A contact's axes, and the greater of its friction coefficients.

    Shortening the weaker axis turns the solver's round limit into an ellipse.
    """
    friction = min(first.friction, second.friction)
    grained, other = (second, first) if first.direction_body == NONE else (first, second)
    if grained.direction_body != NONE:
        along = reject(kinematics.bodies[grained.direction_body].rotation @ grained.direction, normal)
        if square(along) > 1e-12:
            across = min(grained.cross_friction, other.friction)
            greater = max(friction, across, 1e-300)
            along = unit(along)
            return Mat3(normal, along * (friction / greater), cross(normal, along) * (across / greater)), greater
    along = perpendicular(normal)
    return Mat3(normal, along, cross(normal, along)), friction


@inline
def in_axes(axes: Mat3, impulse: Vec3) -> Vec3:
    """The tangential components that give an impulse, along axes of any length."""
    return Vec3(0.0, dot(axes.y, impulse) / (square(axes.y) + 1e-300), dot(axes.z, impulse) / (square(axes.z) + 1e-300))
