"""Two boxes, by the fifteen axes that can separate them."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import UNIT_X, UNIT_Y, UNIT_Z, Mat3, Vec3, absolute, cross, dot, into, square
from sim_core.rigid.model.shapes import Solid

EDGE_HANDICAP = 1e-5  # m; a face's normal is the steadier choice, so two edges must do better by this much


@inline
def _gap(axis: Vec3, offset: Vec3, half: Vec3, other: Mat3, other_half: Vec3) -> float:
    return abs(dot(axis, offset)) - dot(absolute(axis), half) - dot(absolute(into(other, axis)), other_half)


@kernel
def separating_axis(first: Solid, second: Solid, margin: float) -> tuple[float, Vec3]:
    """The widest gap along any axis, which is no more than the distance, and that axis from the second box."""
    frame, half, other_half = first.rotation, first.shape.half_size, second.shape.half_size
    offset = into(frame, first.position - second.position)
    other = Mat3(into(frame, second.rotation.x), into(frame, second.rotation.y), into(frame, second.rotation.z))
    widest, best = -math.inf, UNIT_Z
    for axis in (UNIT_X, UNIT_Y, UNIT_Z, other.x, other.y, other.z):
        gap = _gap(axis, offset, half, other, other_half)
        if gap > widest:
            widest, best = gap, axis
    if widest <= margin:
        for edge in (UNIT_X, UNIT_Y, UNIT_Z):
            for other_edge in (other.x, other.y, other.z):
                axis = cross(edge, other_edge)
                if square(axis) > 1e-8:
                    axis *= 1.0 / math.sqrt(square(axis))
                    gap = _gap(axis, offset, half, other, other_half)
                    if gap > widest + EDGE_HANDICAP:
                        widest, best = gap, axis
    return widest, frame @ (best * math.copysign(1.0, dot(best, offset)))
