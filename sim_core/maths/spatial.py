"""Six-dimensional motions, forces and inertias (Featherstone, Rigid Body Dynamics Algorithms).

All are in world axes and taken about one reference point, so they add without transformation.
"""

from typing import NamedTuple

from sim_core.jit.kernel import inline
from sim_core.maths.vectors import (
    IDENTITY,
    ZERO,
    ZERO_MATRIX,
    Mat3,
    Vec3,
    cross,
    dot,
    into,
    outer,
    transpose,
    with_operators,
)


@with_operators
class Spatial(NamedTuple):
    """A motion (angular, and linear at the reference point) or a force (torque about that point, and force)."""

    angular: Vec3
    linear: Vec3

    def __add__(self, other: "Spatial") -> "Spatial":  # type: ignore[override]
        return Spatial(self.angular + other.angular, self.linear + other.linear)

    def __sub__(self, other: "Spatial") -> "Spatial":
        return Spatial(self.angular - other.angular, self.linear - other.linear)

    def __mul__(self, factor: float) -> "Spatial":  # type: ignore[override]
        return Spatial(self.angular * factor, self.linear * factor)


@with_operators
class Inertia(NamedTuple):
    mass: float
    moment: Vec3  # mass times the centre of mass
    tensor: Mat3  # about the reference point

    def __add__(self, other: "Inertia") -> "Inertia":  # type: ignore[override]
        return Inertia(self.mass + other.mass, self.moment + other.moment, self.tensor + other.tensor)

    def __matmul__(self, motion: Spatial) -> Spatial:
        return Spatial(
            self.tensor @ motion.angular + cross(self.moment, motion.linear),
            motion.linear * self.mass - cross(self.moment, motion.angular),
        )


@with_operators
class Impedance(NamedTuple):
    """Any symmetric map from motion to force, by its blocks."""

    angular: Mat3  # torque from angular motion
    coupling: Mat3  # torque from linear motion; its transpose gives force from angular motion
    linear: Mat3  # force from linear motion

    def __add__(self, other: "Impedance") -> "Impedance":  # type: ignore[override]
        return Impedance(self.angular + other.angular, self.coupling + other.coupling, self.linear + other.linear)

    def __matmul__(self, motion: Spatial) -> Spatial:
        return Spatial(
            self.angular @ motion.angular + self.coupling @ motion.linear,
            into(self.coupling, motion.angular) + self.linear @ motion.linear,
        )


AT_REST = Spatial(ZERO, ZERO)
NO_INERTIA = Inertia(0.0, ZERO, ZERO_MATRIX)
NO_IMPEDANCE = Impedance(ZERO_MATRIX, ZERO_MATRIX, ZERO_MATRIX)


@inline
def power(motion: Spatial, force: Spatial) -> float:
    return dot(motion.angular, force.angular) + dot(motion.linear, force.linear)


@inline
def at_point(motion: Spatial, offset: Vec3) -> Vec3:
    """The linear motion of the point at an offset from the reference point."""
    return motion.linear + cross(motion.angular, offset)


@inline
def force_at(force: Vec3, offset: Vec3) -> Spatial:
    return Spatial(cross(offset, force), force)


@inline
def cross_motion(velocity: Spatial, motion: Spatial) -> Spatial:
    """The rate of change of a motion that is carried along at a velocity."""
    return Spatial(
        cross(velocity.angular, motion.angular),
        cross(velocity.angular, motion.linear) + cross(velocity.linear, motion.angular),
    )


@inline
def cross_force(velocity: Spatial, force: Spatial) -> Spatial:
    """The rate of change of a force or momentum that is carried along at a velocity."""
    return Spatial(
        cross(velocity.angular, force.angular) + cross(velocity.linear, force.linear),
        cross(velocity.angular, force.linear),
    )


@inline
def point_inertia(mass: float, offset: Vec3) -> Inertia:
    x, y, z = offset.x, offset.y, offset.z
    xx, yy, zz, xy, xz, yz = mass * x * x, mass * y * y, mass * z * z, -mass * x * y, -mass * x * z, -mass * y * z
    return Inertia(mass, offset * mass, Mat3(Vec3(yy + zz, xy, xz), Vec3(xy, xx + zz, yz), Vec3(xz, yz, xx + yy)))


@inline
def impedance_along(direction: Spatial, gain: float) -> Impedance:
    """Resists motion along one direction, given as the unit force that acts there."""
    scaled = direction * gain
    return Impedance(
        outer(scaled.angular, direction.angular),
        outer(scaled.angular, direction.linear),
        outer(scaled.linear, direction.linear),
    )


@inline
def impedance_of(inertia: Inertia) -> Impedance:
    x, y, z = inertia.moment
    coupling = Mat3(Vec3(0.0, z, -y), Vec3(-z, 0.0, x), Vec3(y, -x, 0.0))
    return Impedance(inertia.tensor, coupling, IDENTITY * inertia.mass)


@inline
def moved_impedance(impedance: Impedance, offset: Vec3) -> Impedance:
    """An impedance about the point at an offset from the reference point, taken about the reference point."""
    angular, coupling, linear = impedance
    moved = coupling + _crossed(offset, linear)
    return Impedance(
        angular + _crossed(offset, transpose(coupling)) + transpose(_crossed(offset, transpose(moved))), moved, linear
    )


@inline
def _crossed(vector: Vec3, m: Mat3) -> Mat3:
    return Mat3(cross(vector, m.x), cross(vector, m.y), cross(vector, m.z))


@inline
def moved_force(force: Spatial, offset: Vec3) -> Spatial:
    """Likewise."""
    return Spatial(force.angular + cross(offset, force.linear), force.linear)
