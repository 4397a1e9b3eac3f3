"""A ray's way across a grid, seen from above, in blocks whose side is any power of two.

Every distance is worked out from the ray's origin and a grid line's number, so it is the same whatever was skipped.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline
from sim_core.maths.lanes import where
from sim_core.maths.vectors import Vec3

Span = tuple[float, float]  # the distances along a ray at which it enters and leaves; empty if the first is greater


@inline
def reciprocal(value: float) -> float:
    """Kept finite. It may be in lanes."""
    return 1.0 / where(abs(value) > 1e-20, value, 1e-20)


@inline
def reciprocals(vector: Vec3) -> Vec3:
    return Vec3(reciprocal(vector.x), reciprocal(vector.y), reciprocal(vector.z))


@inline
def crossed(start: float, slowness: float, low: float, high: float, span: Span) -> Span:
    """The part of a span in which a coordinate is within two bounds. It may be in lanes."""
    first, second = (low - start) * slowness, (high - start) * slowness
    return max(span[0], min(first, second)), min(span[1], max(first, second))


class Track(NamedTuple):
    """Along one axis, in squares."""

    start: float
    rate: float  # per metre of the ray
    slowness: float  # its reciprocal, kept finite
    ahead: int  # 1 if it goes towards greater numbers, otherwise 0


@inline
def track_of(start: float, rate: float) -> Track:
    """One that stands still counts as creeping towards zero, so that it is within a grid whose edge it is on."""
    creep = rate if abs(rate) > 1e-100 else (-1e-100 if start > 0.0 else 1e-100)
    return Track(start, rate, 1.0 / creep, int(creep > 0.0))


@inline
def between(track: Track, low: float, high: float, span: Span) -> Span:
    return crossed(track.start, track.slowness, low, high, span)


@inline
def square_at(track: Track, distance: float, least: int, most: int) -> int:
    return max(min(math.floor(track.start + track.rate * distance), most), least)


@inline
def entry_of(track: Track, square: int) -> float:
    return (square + 1 - track.ahead - track.start) * track.slowness


@inline
def exit_of(track: Track, square: int, shift: int) -> float:
    """From the block that holds a square."""
    line = ((square >> shift) + track.ahead) << shift
    return (line - track.start) * track.slowness


@inline
def within_block(track: Track, square: int, shift: int, distance: float) -> int:
    """The square at a distance, but neither behind this one nor beyond its block."""
    first = square >> shift << shift
    least, most = (square, first + (1 << shift) - 1) if track.ahead else (first, square)
    return square_at(track, distance, least, most)


@inline
def past_block(track: Track, square: int, shift: int) -> int:
    return (((square >> shift) + track.ahead) << shift) + track.ahead - 1


@inline
def next_square(u: Track, v: Track, column: int, row: int, shift: int) -> tuple[int, int]:
    """The first beyond a block."""
    across, along = exit_of(u, column, shift), exit_of(v, row, shift)
    if across < along:
        return past_block(u, column, shift), within_block(v, row, shift, across)
    return within_block(u, column, shift, along), past_block(v, row, shift)
