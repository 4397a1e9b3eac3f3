"""The soil as packets see it: as it was at a scene's step, copied in small patches when they first come near.

Between the centres of four cells, its rise is bilinear. Square (i, j) lies between cells (i - 1, j - 1) and (i, j).
"""

import math
from typing import Final

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table, clear_range
from sim_core.sensors.rays.data import Scene
from sim_core.sensors.rays.ground import is_touched, rise_of
from sim_core.sensors.rays.intrinsics import on_stack
from sim_core.sensors.rays.pyramid import OVERHANG
from sim_core.terrain.data import TILE_SHIFT

PATCH_SIDE: Final = OVERHANG  # squares
PATCH_SHIFT: Final = PATCH_SIDE.bit_length() - 1
CORNERS: Final = PATCH_SIDE + 1
SLOTS: Final = 16  # along each side of the cache; a patch's slot is its column and row modulo this

# The cache is a table of floats: a key for each slot, or zero, and then the slots. Each has the rises at its corners,
# row by row, and then these.
STEEPEST: Final = CORNERS * CORNERS  # a bound on the slope of the rise, or FLAT if that is zero throughout
PEAKS: Final = STEEPEST  # from here, the greatest rise in block (i, j) of n x n is at n (n + j) + i, for n = 2, 4, 8
SLOT: Final = PEAKS + 2 * PATCH_SIDE * PATCH_SIDE
CACHE: Final = SLOTS * SLOTS * (1 + SLOT)
FLAT = -1.0

patch_cache = on_stack(float, CACHE)


@inline
def forget_patches(scene: Scene, cache: Table[float]) -> None:
    """Before the first rays of a scene."""
    if scene.is_rutted:
        clear_range(cache, 0, SLOTS * SLOTS)


@stage
def _copy_patch(scene: Scene, cache: Table[float], column: int, row: int, first: int) -> None:
    cache[first + STEEPEST] = FLAT
    if not is_touched(scene, column >> TILE_SHIFT - PATCH_SHIFT, row >> TILE_SHIFT - PATCH_SHIFT):
        return
    across = up = 0.0
    for j in range(CORNERS):
        for i in range(CORNERS):
            place = first + j * CORNERS + i
            cache[place] = rise = rise_of(scene, column * PATCH_SIDE + i - 1, row * PATCH_SIDE + j - 1)
            across = max(across, abs(rise - cache[place - min(i, 1)]))
            up = max(up, abs(rise - cache[place - min(j, 1) * CORNERS]))
    if cache[first] == 0.0 and across + up == 0.0:
        return
    cache[first + STEEPEST] = math.sqrt(across * across + up * up) / scene.ground.cell
    source, pitch, stride, count = first, CORNERS, 1, PATCH_SIDE
    while count > 1:
        target = first + PEAKS + count * count
        for j in range(count):
            for i in range(count):
                at = source + stride * (j * pitch + i)
                cache[target + j * count + i] = max(cache[at], cache[at + 1], cache[at + pitch], cache[at + pitch + 1])
        source, pitch, stride, count = target, count, 2, count // 2


@inline
def patch_at(scene: Scene, cache: Table[float], column: int, row: int) -> int:
    """Where it starts in the cache, until another is asked for."""
    slot, key = (row & SLOTS - 1) * SLOTS + (column & SLOTS - 1), float((row << 26) + column + 1)
    if cache[slot] != key:
        cache[slot] = key
        _copy_patch(scene, cache, column, row, SLOTS * SLOTS + SLOT * slot)
    return SLOTS * SLOTS + SLOT * slot


@inline
def peaks_of(
    cache: Table[float], patch: int, level: int, column: int, row: int, order: int
) -> tuple[float, float, float, float]:
    """Of the four children of a block in a patch. The one in place k is child k ^ order, counted row by row."""
    count = 2 * PATCH_SIDE >> level
    first = patch + PEAKS + count * (count + (2 * row & count - 1)) + (2 * column & count - 1)
    one, other, near, far = order & 1, ~order & 1, first + count * (order >> 1), first + count * (~order >> 1 & 1)
    return cache[near + one], cache[near + other], cache[far + one], cache[far + other]


@inline
def corners_of(cache: Table[float], patch: int, column: int, row: int) -> tuple[float, float, float, float]:
    """The rises of a square in a patch, row by row."""
    least = patch + (row & PATCH_SIDE - 1) * CORNERS + (column & PATCH_SIDE - 1)
    return cache[least], cache[least + 1], cache[least + CORNERS], cache[least + CORNERS + 1]
