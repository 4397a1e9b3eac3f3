"""The marks left in the soil, kept in sparse tiles over the undisturbed surface."""

import math

from sim_core.maths.kernel import inline, kernel
from sim_core.maths.linking import stage
from sim_core.maths.system import fence
from sim_core.model.ground import BEKKER, TILE_CELLS, TILE_SHIFT, TILE_SIDE, Cell, Ground, Ruts, Touches
from sim_core.model.model import NONE
from sim_core.terrain.relief import surface_at

REBOUND = 0.05  # the share of its deepest sinkage that soil recovers when unloaded
LEAST_REBOUND = 1e-4  # m; with less, a body on very hard soil would hop in and out of contact from step to step


@inline
def rut_left_by(sinkage: float) -> float:
    return max(min((1.0 - REBOUND) * sinkage, sinkage - LEAST_REBOUND), 0.0)


@inline
def _listing(ground: Ground, column: int, row: int) -> int:
    return (row >> TILE_SHIFT) * ground.tile_columns + (column >> TILE_SHIFT)


@inline
def find_cell(ground: Ground, ruts: Ruts, column: int, row: int) -> int:
    """A cell's index, or NONE where its tile is untouched."""
    tile = ruts.directory[_listing(ground, column, row)] - 1
    return NONE if tile < 0 else tile * TILE_CELLS + (row % TILE_SIDE) * TILE_SIDE + column % TILE_SIDE


@inline
def claim_cell(ground: Ground, ruts: Ruts, column: int, row: int) -> int:
    """A cell's index, starting its tile if need be, or NONE if there is no room for the tile."""
    if ruts.directory[_listing(ground, column, row)] == 0 and ruts.tile_count < len(ruts.tiles):
        tile = ruts.tiles[ruts.tile_count]
        tile.column, tile.row, tile.changed = column >> TILE_SHIFT, row >> TILE_SHIFT, NONE
        ruts.tile_count += 1
        ruts.directory[_listing(ground, column, row)] = ruts.tile_count
    return find_cell(ground, ruts, column, row)


@inline
def _sinkage_at(ruts: Ruts, cell: Cell, step: int) -> float:
    """A cell as it was at a scan's step. The step's own thread may be deepening it meanwhile."""
    sinkage = cell.sinkage
    fence()
    serial = cell.change
    while serial != 0:
        fence()
        change = ruts.changes[serial % len(ruts.changes)]
        if change.serial != serial or change.step <= step:
            break
        sinkage, serial = change.sinkage, change.earlier
    return sinkage


@stage
def rut_depth(ground: Ground, ruts: Ruts, x: float, y: float, step: int) -> float:
    """How far the unloaded surface lies below the undisturbed one, blended between the cells' centres."""
    if ground.kind != BEKKER:
        return 0.0
    u, v = (x - ground.relief.west) / ground.cell - 0.5, (y - ground.relief.south) / ground.cell - 0.5
    depth = 0.0
    for row in range(max(math.floor(v), 0), min(math.floor(v) + 2, ground.cell_rows)):
        for column in range(max(math.floor(u), 0), min(math.floor(u) + 2, ground.cell_columns)):
            cell = find_cell(ground, ruts, column, row)
            if cell != NONE:
                depth += (
                    rut_left_by(_sinkage_at(ruts, ruts.cells[cell], step))
                    * (1.0 - abs(u - column))
                    * (1.0 - abs(v - row))
                )
    return depth


@kernel
def ground_height(ground: Ground, ruts: Ruts, x: float, y: float, step: int) -> float:
    return surface_at(ground.relief, x, y).height - rut_depth(ground, ruts, x, y, step)


@inline
def _note_change(ruts: Ruts, cell: Cell, step: int) -> None:
    newest = ruts.changes[cell.change % len(ruts.changes)]
    if cell.change == 0 or newest.serial != cell.change or newest.step <= ruts.watched_step:
        ruts.change_count += 1
        change = ruts.changes[ruts.change_count % len(ruts.changes)]
        change.serial, change.step, change.sinkage, change.earlier = ruts.change_count, step, cell.sinkage, cell.change
        fence()
        cell.change = ruts.change_count
        fence()


@kernel
def keep_touches(touches: Touches, ruts: Ruts, step: int) -> None:
    """Write a finished step's touches into the soil's history."""
    ruts.touches.count = touches.count
    for index in range(touches.count):
        touch = touches.items[index]
        ruts.touches.items[index] = touch
        cell = ruts.cells[touch.cell]
        cell.touch = index
        if touch.sinkage > cell.sinkage:
            if len(ruts.changes) > 0:
                _note_change(ruts, cell, step)
            cell.sinkage = touch.sinkage
            ruts.tiles[touch.cell // TILE_CELLS].changed = step
