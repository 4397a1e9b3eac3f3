"""Takes a run's rays over the pyramid's roofs in single lanes, to where each comes near the ground.

Each lane is at a place and a level of its own, so the rays need have nothing in common. No branch depends on one ray,
and the groups take turns, which lets the processor overlap their strides.
"""

import math

import numpy as np

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.gathers import quads_at
from sim_core.maths.lanes import WIDTH, Singles, SingleVectors, any_lane, singles, singles_of, where
from sim_core.maths.vectors import Vec3, scaled
from sim_core.sensors.rays.beams import ROUNDING
from sim_core.sensors.rays.data import RUN, Cast, Scene
from sim_core.sensors.rays.intrinsics import on_stack
from sim_core.sensors.rays.walk import crossed, reciprocals

FIRST_SIDE = 16.0  # squares
ROOM = 0.15  # a ray goes on to larger blocks if it leaves one with this share of its side to spare
MOST_STRIDES = 100


class Striders(Struct):
    """Places are in squares of the relief from its least corner, and heights in metres."""

    start: SingleVectors
    nudged: SingleVectors  # the start, a sliver further on along each axis, so that a ray on an edge is past it
    ahead: SingleVectors  # 1 along an axis on which it goes up, otherwise 0
    rate: SingleVectors  # per metre of the ray
    slowness: SingleVectors
    end: Singles  # m, beyond which there is no ground
    reached: Singles  # m, with no ground before
    side: Singles  # of the next block
    share: Singles  # its reciprocal


_striders, _few_ints = on_stack(Striders, RUN // WIDTH), on_stack(int, RUN // WIDTH)


@inline
def _set_out(scene: Scene, run: Table[Cast], groups: Table[Striders]) -> None:
    """Slivers may be skipped, so the rays are lowered by as much as the ground can rise in one."""
    relief, pyramid = scene.ground.relief, scene.pyramid
    sliver = ROUNDING * (abs(relief.west) + abs(relief.east) + abs(relief.south) + abs(relief.north))
    margin = 6.0 * sliver * (pyramid.steepest + 1.0) + ROUNDING * (abs(relief.lowest) + abs(relief.highest))
    scale, corner = Vec3(relief.columns_per_metre, relief.rows_per_metre, 1.0), Vec3(relief.west, relief.south, margin)
    across, up, columns, rows = sliver * scale.x, sliver * scale.y, relief.columns - 1.0, relief.rows - 1.0
    side = min(FIRST_SIDE, float(1 << pyramid.top))
    for group in range(len(groups)):
        casts, own = singles_of(run, group * WIDTH), groups[group]
        start, rate = scaled(casts.origin - corner, scale), scaled(casts.direction, scale)
        own.start, own.rate = start, Vec3(rate.x, rate.y, rate.z - 4.0 * ROUNDING)
        own.slowness, own.side, own.share = reciprocals(own.rate), singles(side), singles(1.0 / side)
        x, y = where(own.slowness.x > 0.0, singles(1.0), 0.0), where(own.slowness.y > 0.0, singles(1.0), 0.0)
        own.ahead = Vec3(x, y, x)
        own.nudged = Vec3(start.x + (2.0 * x - 1.0) * across, start.y + (2.0 * y - 1.0) * up, start.z)
        span = crossed(start.x, own.slowness.x, 0.0, columns, (casts.clear, casts.distance))
        span = crossed(start.y, own.slowness.y, 0.0, rows, span)
        near, far = crossed(start.z, own.slowness.z, -1e15, relief.highest + scene.heaps, span)
        is_inside = (min(start.x, columns - start.x) > across) & (min(start.y, rows - start.y) > up)
        own.reached, own.end = where(is_inside, near * (1.0 - ROUNDING), -1.0), far * (1.0 - ROUNDING)
        own.end = where(is_inside, max(own.end, 0.0), -1.0)


@stage
def stride(scene: Scene, run: Table[Cast]) -> None:
    """Moves on each ray's `clear`, in a run of whole groups. It is zero for one from outside the ground's edges."""
    relief, pyramid, count = scene.ground.relief, scene.pyramid, len(run) // WIDTH
    groups, going = _striders(count), _few_ints(count)
    _set_out(scene, run, groups)
    last_column, last_row, heaps = singles((relief.columns - 1.5, relief.rows - 1.5, scene.heaps))
    width, length, first_row, widest = singles((pyramid.width, pyramid.length, pyramid.first_row, 1 << pyramid.top))
    for group in range(count):
        going[group] = group
    for _ in range(MOST_STRIDES):
        left = 0
        for place in range(count):
            own = groups[going[place]]
            start, rate, near, side, share = own.start, own.rate, own.reached, own.side, own.share
            x, y, z = own.nudged + rate * near
            column, row = np.floor(min(max(x, 0.0), last_column) * share), np.floor(min(max(y, 0.0), last_row) * share)
            height, east, north, flag = quads_at(pyramid.roofs, 0, row + first_row * share, pyramid.pitch, column)
            across, along = (column + own.ahead.x) * side - start.x, (row + own.ahead.y) * side - start.y
            east, north, far = east * width, north * length, min(across * own.slowness.x, along * own.slowness.y)
            height += east * (x - column * side) + north * (y - row * side) + where(flag < 0.0, heaps, 0.0)
            clearance, climb = z - height, rate.z - east * rate.x - north * rate.y
            spare = clearance + climb * (far - near)
            is_blocked = min(clearance, spare) <= 0.0
            reached = where(is_blocked, where(clearance > 0.0, near - clearance / climb, near), max(far, near))
            larger = where(spare > side * (ROOM * width), min(side + side, widest), side)
            own.side = where(is_blocked, max(side * 0.25, 2.0), larger)
            own.reached, own.share = where(near < own.end, reached, near), 1.0 / own.side
            going[left] = going[place]
            left += any_lane((own.reached < own.end) & (where(is_blocked, side, 4.0) > 2.0))
        count = left
        if count == 0:
            break
    for group in range(len(groups)):
        own, casts = groups[group], singles_of(run, group * WIDTH)
        casts.clear = where(own.reached < own.end, own.reached, where(own.end < 0.0, singles(0.0), math.inf))
