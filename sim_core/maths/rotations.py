"""Quaternions, ordered x, y, z, w as in ROS, and their matrices."""

import math
from typing import NamedTuple

from sim_core.maths.kernel import inline, kernel
from sim_core.maths.vectors import Mat3, Vec3, cross, dot, norm


class Quaternion(NamedTuple):
    x: float
    y: float
    z: float
    w: float


@inline
def normalized(q: Quaternion) -> Quaternion:
    scale = 1.0 / math.sqrt(q.x * q.x + q.y * q.y + q.z * q.z + q.w * q.w)
    return Quaternion(q.x * scale, q.y * scale, q.z * scale, q.w * scale)


@inline
def turned(q: Quaternion, rotation_vector: Vec3) -> Quaternion:
    """The orientation after a further turn about an axis given in the world frame."""
    angle = norm(rotation_vector)
    axis = rotation_vector * (math.sin(0.5 * angle) / angle if angle > 1e-12 else 0.5)
    cosine = math.cos(0.5 * angle)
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
def spun_about_z(frame: Mat3, angle: float) -> Mat3:
    """A frame turned about its own z axis."""
    sine, cosine = math.sin(angle), math.cos(angle)
    return Mat3(frame.x * cosine + frame.y * sine, frame.y * cosine - frame.x * sine, frame.z)
