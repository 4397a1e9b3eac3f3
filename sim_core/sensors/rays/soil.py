"""Where a ray meets soil that has moved. Between the centres of four cells, the soil's rise is bilinear."""

import math
from typing import NamedTuple

from sim_core.jit.atomics import fence
from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import Vec3
from sim_core.sensors.rays.data import Scene
from sim_core.sensors.rays.intrinsics import acquire_height
from sim_core.sensors.rays.walk import entry_of, exit_of, next_square, square_at, track_of
from sim_core.terrain.data import TILE_CELLS, TILE_SHIFT, TILE_SIDE


class Stretch(NamedTuple):
    """A ray over one triangle of the undisturbed surface, which it clears by height + climb * distance."""

    near: float  # m
    far: float
    height: float  # m
    climb: float
    crossing: float  # m, where it meets that surface, or infinity


class Landing(NamedTuple):
    distance: float  # m
    slope_x: float  # of the surface there
    slope_y: float


@inline
def _tile_at(scene: Scene, column: int, row: int) -> int:
    """Its index plus one, or zero."""
    ground = scene.ground
    if not (0 <= column < ground.tile_columns and 0 <= row << TILE_SHIFT < ground.cell_rows):
        return 0
    tile = scene.directory[row * ground.tile_columns + column]
    return tile if tile * TILE_CELLS <= len(scene.cells) else 0


@inline
def _rise(scene: Scene, column: int, row: int) -> float:
    """Of a cell as it was at the scene's step. The step's own thread may be moving it meanwhile."""
    tile = _tile_at(scene, column >> TILE_SHIFT, row >> TILE_SHIFT)
    if tile == 0:
        return 0.0
    cell = scene.cells[(tile - 1) * TILE_CELLS + (row & TILE_SIDE - 1) * TILE_SIDE + (column & TILE_SIDE - 1)]
    height = acquire_height(cell)
    serial = cell.change
    while serial > scene.serial and len(scene.changes) > 0:
        fence()
        change = scene.changes[serial & len(scene.changes) - 1]
        if change.serial != serial or change.earlier >= serial:
            break
        height, serial = change.height, change.earlier
    return height


@inline
def _is_touched(scene: Scene, column: int, row: int) -> bool:
    """Whether any cell may have moved that is a corner of a tile-sized block of squares."""
    column, row = column >> TILE_SHIFT, row >> TILE_SHIFT
    beside = _tile_at(scene, column - 1, row) | _tile_at(scene, column, row - 1)
    return _tile_at(scene, column, row) | beside | _tile_at(scene, column - 1, row - 1) != 0


@kernel
def through_soil(scene: Scene, origin: Vec3, direction: Vec3, stretch: Stretch, start: float) -> Landing:
    """Nothing is hit before `start`. The slopes are those of the rise alone.

    Square (i, j) lies between the centres of cells (i - 1, j - 1) and (i, j).
    """
    ground, per_metre = scene.ground, 1.0 / scene.ground.cell
    u = track_of((origin.x - ground.relief.west) * per_metre + 0.5, direction.x * per_metre)
    v = track_of((origin.y - ground.relief.south) * per_metre + 0.5, direction.y * per_metre)
    column, row = square_at(u, start, 0, ground.cell_columns), square_at(v, start, 0, ground.cell_rows)
    while True:
        shift = 0 if _is_touched(scene, column, row) else TILE_SHIFT
        near = max(entry_of(u, column), entry_of(v, row), stretch.near)
        far = min(exit_of(u, column, shift), exit_of(v, row, shift), stretch.far)
        least = east = north = most = 0.0
        if shift == 0:
            least, east = _rise(scene, column - 1, row - 1), _rise(scene, column, row - 1)
            north, most = _rise(scene, column - 1, row), _rise(scene, column, row)
        if least == 0.0 and east == 0.0 and north == 0.0 and most == 0.0:
            if stretch.crossing <= far:
                return Landing(max(stretch.crossing, near), 0.0, 0.0)
        else:
            x, y = u.start + u.rate * near - column, v.start + v.rate * near - row
            twist = most - east - north + least
            along_x, along_y = east - least + twist * y, north - least + twist * x
            # The ray's clearance, s further on, is c + b s + a s^2.
            c = stretch.height + stretch.climb * near - least - along_x * x - (north - least) * y
            b, a = stretch.climb - along_x * u.rate - along_y * v.rate, -twist * u.rate * v.rate
            s = 0.0 if c <= 0.0 else 2.0 * c / (math.sqrt(b * b - 4.0 * a * c) - b)
            if s >= 0.0 and near + s <= far:
                along_x, along_y = along_x + twist * v.rate * s, along_y + twist * u.rate * s
                return Landing(near + s, along_x * per_metre, along_y * per_metre)
        if not far < stretch.far:
            return Landing(math.inf, 0.0, 0.0)
        column, row = next_square(u, v, column, row, shift)
