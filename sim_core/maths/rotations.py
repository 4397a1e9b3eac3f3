"""Quaternions, ordered x, y, z, w as in ROS, and their matrices."""

import math
from typing import NamedTuple

import numpy as np

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import UNIT_X, UNIT_Y, UNIT_Z, Mat3, Vec3, compose, cross, dot, norm, square


class Quaternion(NamedTuple):
    x: float
    y: float
    z: float
    w: float


QUARTER_TURN = (1.5707963267341256, 6.077100506506192e-11)  # pi / 2 as 33 bits and the rest, so multiples are exact
SINE_SERIES = tuple((-1.0) ** power / math.factorial(2 * power + 1) for power in range(1, 8))
COSINE_SERIES = tuple((-1.0) ** power / math.factorial(2 * power) for power in range(2, 9))


@inline
def _series(terms: tuple[float, ...], x: float) -> float:
    """Of seven terms, in pairs so that few wait for others (Estrin)."""
    a, b, c, d, e, f, g = terms
    squared = x * x
    return (a + b * x) + (c + d * x) * squared + ((e + f * x) + g * squared) * (squared * squared)


@inline
def _near_zero(squared: float) -> tuple[float, float]:
    """sin(x) / x and cos(x), from the square of an x of at most pi / 4."""
    cosine = 1.0 + squared * (squared * _series(COSINE_SERIES, squared) - 0.5)
    return 1.0 + squared * _series(SINE_SERIES, squared), cosine


@inline
def sine_and_cosine(angle: float) -> tuple[float, float]:
    """To the last digit or so, by Taylor's series about the nearest right angle. It has no call and no branch."""
    quarters = np.rint(angle * (2.0 / math.pi))
    rest = (angle - quarters * QUARTER_TURN[0]) - quarters * QUARTER_TURN[1]
    (scale, cosine), quadrant = _near_zero(rest * rest), quarters - 4.0 * np.floor(0.25 * quarters)
    sine = rest * scale
    along, across = abs(quadrant - 2.0) - 1.0, 1.0 - abs(quadrant - 1.0)  # of that right angle
    return sine * along + cosine * across, cosine * along - sine * across


@inline
def normalized(q: Quaternion) -> Quaternion:
    scale = 1.0 / math.sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w)
    return Quaternion(q.x * scale, q.y * scale, q.z * scale, q.w * scale)


@kernel
def turned(q: Quaternion, rotation_vector: Vec3) -> Quaternion:
    """The orientation after a further turn about an axis given in the world frame."""
    quarter = 0.25 * square(rotation_vector)  # half the angle, squared
    if quarter < 0.5:
        scale, cosine = _near_zero(quarter)
    else:
        sine, cosine = sine_and_cosine(math.sqrt(quarter))
        scale = sine / math.sqrt(quarter)
    axis = rotation_vector * (0.5 * scale)
    old = Vec3(q.x, q.y, q.z)
    new = old * cosine + axis * q.w + cross(axis, old)
    return normalized(Quaternion(new.x, new.y, new.z, cosine * q.w - dot(axis, old)))


@inline
def matrix_of(q: Quaternion) -> Mat3:
    x, y, z, w = q
    return Mat3(
        Vec3(1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + z * w), 2.0 * (x * z - y * w)),
        Vec3(2.0 * (x * y - z * w), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + x * w)),
        Vec3(2.0 * (x * z + y * w), 2.0 * (y * z - x * w), 1.0 - 2.0 * (x * x + y * y)),
    )


@kernel
def rotation_by(rotation_vector: Vec3) -> Mat3:
    return matrix_of(turned(Quaternion(0.0, 0.0, 0.0, 1.0), rotation_vector))


@kernel
def matrix_of_euler_angles(angles: Vec3) -> Mat3:
    """Rx Ry Rz."""
    return compose(
        compose(rotation_by(UNIT_X * angles.x), rotation_by(UNIT_Y * angles.y)), rotation_by(UNIT_Z * angles.z)
    )


@kernel
def rotation_vector_of(m: Mat3) -> Vec3:
    x, y, z, w = quaternion_of(m)
    sine = norm(Vec3(x, y, z))
    return Vec3(x, y, z) * (2.0 * math.atan2(sine, w) / sine if sine > 1e-12 else 2.0)


@kernel
def turned_euler_angles(angles: Vec3, rotation_vector: Vec3) -> Vec3:
    """The angles of Rx Ry Rz after a further turn, each as near to what it was as it can be.

    The second and third come from what the first leaves, so the pose is right even where the first is ill-defined.
    """
    new = compose(rotation_by(rotation_vector), matrix_of_euler_angles(angles))
    first = angles.x
    if abs(new.z.y) + abs(new.z.z) > 1e-14:
        first = _nearest(math.atan2(-new.z.y, new.z.z), angles.x, math.pi)
    rest = compose(rotation_by(UNIT_X * -first), new)
    second, third = math.atan2(rest.z.x, rest.z.z), math.atan2(rest.x.y, rest.y.y)
    return Vec3(first, _nearest(second, angles.y, 2.0 * math.pi), _nearest(third, angles.z, 2.0 * math.pi))


@inline
def _nearest(angle: float, to: float, period: float) -> float:
    return angle + period * math.floor((to - angle) / period + 0.5)


@kernel
def quaternion_of(m: Mat3) -> Quaternion:
    """The quaternion with w >= 0, built around a component that is large enough to be accurate."""
    if m.x.x + m.y.y + m.z.z > 0.0:
        q = Quaternion(m.y.z - m.z.y, m.z.x - m.x.z, m.x.y - m.y.x, 1.0 + m.x.x + m.y.y + m.z.z)
    elif m.x.x >= m.y.y and m.x.x >= m.z.z:
        q = Quaternion(1.0 + m.x.x - m.y.y - m.z.z, m.x.y + m.y.x, m.z.x + m.x.z, m.y.z - m.z.y)
    elif m.y.y >= m.z.z:
        q = Quaternion(m.x.y + m.y.x, 1.0 - m.x.x + m.y.y - m.z.z, m.y.z + m.z.y, m.z.x - m.x.z)
    else:
        q = Quaternion(m.z.x + m.x.z, m.y.z + m.z.y, 1.0 - m.x.x - m.y.y + m.z.z, m.x.y - m.y.x)
    return normalized(q if q.w >= 0.0 else Quaternion(-q.x, -q.y, -q.z, -q.w))


@inline
def spun_about_z(frame: Mat3, sine: float, cosine: float) -> Mat3:
    """A frame turned about its own z axis."""
    return Mat3(frame.x * cosine + frame.y * sine, frame.y * cosine - frame.x * sine, frame.z)
