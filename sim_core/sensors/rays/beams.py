"""The beam that bounds some rays, and so stands for them all against boxes."""

from sim_core.jit.kernel import inline
from sim_core.jit.structs import Struct
from sim_core.maths.lanes import QuadVectors, quads, where
from sim_core.maths.vectors import Vec3, maximum, minimum
from sim_core.sensors.rays.data import BvhNode
from sim_core.sensors.rays.intrinsics import on_stack
from sim_core.sensors.rays.walk import Span, reciprocals

ROUNDING = 1e-6  # of single precision, with room to spare
FARTHEST = 1e9  # m


class Beam(Struct):
    """A box that moves and grows. At a distance t, it holds its rays from low + t least to high + t most."""

    lows: QuadVectors  # these four are `low`, `high`, `least` and `most`, in every lane
    highs: QuadVectors
    slowest: QuadVectors
    fastest: QuadVectors
    falls: QuadVectors  # the reciprocals of `least`
    rises: QuadVectors  # and of `most`
    low: Vec3  # m, from their anchor
    high: Vec3
    least: Vec3
    most: Vec3
    width: float  # m; the sum of its sides is width + t spread
    spread: float


one_beam = on_stack(Beam, 1)


@inline
def set_beam(beam: Beam, lowest: Vec3, highest: Vec3, least: Vec3, most: Vec3) -> None:
    """From bounds on the rays' origins and directions."""
    margin = Vec3(ROUNDING, ROUNDING, ROUNDING)
    beam.least, beam.most = least - margin, most + margin
    reach = maximum(-lowest, highest)
    margin = margin * (1.0 + reach.x + reach.y + reach.z)
    beam.low, beam.high = lowest - margin, highest + margin
    beam.lows, beam.highs, beam.slowest, beam.fastest = quads((beam.low, beam.high, beam.least, beam.most))
    beam.falls, beam.rises = reciprocals(beam.slowest), reciprocals(beam.fastest)
    sides, rates = beam.high - beam.low, beam.most - beam.least
    beam.width, beam.spread = sides.x + sides.y + sides.z, rates.x + rates.y + rates.z


@inline
def overlapping(span: Span, ahead: float, rises: float, behind: float, falls: float) -> Span:
    """The part of a beam's span in which it overlaps four intervals of one axis, in quads.

    `ahead` is from the beam's high side to their low ones, and `behind` from its low side to their high ones.
    """
    one, other = ahead * rises, behind * falls
    enters = max(where(rises > 0.0, one, 0.0), where(falls < 0.0, other, 0.0))
    leaves = min(where(rises < 0.0, one, FARTHEST), where(falls > 0.0, other, FARTHEST))
    return max(span[0], enters), min(span[1], leaves)


@inline
def swept(beam: Beam, near: float, far: float) -> tuple[Vec3, Vec3]:
    """The corners of a box that holds a beam between two distances."""
    low = beam.low + minimum(beam.least * near, beam.least * far)
    return low, beam.high + maximum(beam.most * near, beam.most * far)


@inline
def through_children(beam: Beam, anchor: Vec3, node: BvhNode, far: float) -> Span:
    """A beam's span in each of a node's boxes, in quads."""
    ahead, behind = node.low - quads(anchor + beam.high), node.high - quads(anchor + beam.low)
    span = overlapping((quads(0.0), quads(far)), ahead.x, beam.rises.x, behind.x, beam.falls.x)
    span = overlapping(span, ahead.y, beam.rises.y, behind.y, beam.falls.y)
    enters, leaves = overlapping(span, ahead.z, beam.rises.z, behind.z, beam.falls.z)
    return enters * (1.0 - ROUNDING), leaves
