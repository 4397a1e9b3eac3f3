"""The marks left in the soil, kept in sparse tiles over the undisturbed surface."""

import math

from sim_core.jit.atomics import fence
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.maths.vectors import Vec3, clamp
from sim_core.rigid.collision.relief import in_pit
from sim_core.rigid.model.ground import BEKKER, CONTINUUM, Ground, Soil
from sim_core.rigid.model.model import NONE
from sim_core.terrain.data import TILE_CELLS, TILE_SHIFT, TILE_SIDE, Cell, Ruts

REBOUND = 0.05  # the share of its deepest sinkage that soil recovers when unloaded
LEAST_REBOUND = 1e-4  # m; with less, a body on very hard soil would hop in and out of contact from step to step
MARK = 2.0**-44  # m, the unit of the digits at the end of a height that say which soil it is of
MARKS = 1 << 16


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
    return NONE if tile < 0 else tile * TILE_CELLS + (row & TILE_SIDE - 1) * TILE_SIDE + (column & TILE_SIDE - 1)


@inline
def claim_cell(ground: Ground, ruts: Ruts, column: int, row: int) -> int:
    """A cell's index, starting its tile if need be, or NONE if there is no room for the tile."""
    if ruts.directory[_listing(ground, column, row)] == 0 and ruts.tile_count < len(ruts.tiles):
        tile = ruts.tiles[ruts.tile_count]
        tile.column, tile.row, tile.changed, tile.highest = column >> TILE_SHIFT, row >> TILE_SHIFT, NONE, 0.0
        ruts.tile_count += 1
        ruts.directory[_listing(ground, column, row)] = ruts.tile_count
    return find_cell(ground, ruts, column, row)


@inline
def place_of(ruts: Ruts, index: int) -> tuple[int, int]:
    """A cell's column and row."""
    tile, row = ruts.tiles[index >> 2 * TILE_SHIFT], index >> TILE_SHIFT & TILE_SIDE - 1
    return tile.column * TILE_SIDE + (index & TILE_SIDE - 1), tile.row * TILE_SIDE + row


@inline
def soil_at(ground: Ground, x: float, y: float) -> int:
    """An index into the ground's soils."""
    soils = ground.soil_map
    if len(soils.indices) == 0:
        return 0
    column = int(clamp((x - ground.relief.west) * soils.columns_per_metre, 0.0, soils.columns - 1.0))
    row = int(clamp((y - ground.relief.south) * soils.rows_per_metre, 0.0, soils.rows - 1.0))
    return soils.indices[row * soils.columns + column]


@inline
def layer_at(ground: Ground, number: int, height: float) -> Soil:
    """A soil or its crust, at a height [m] above the undisturbed surface. A heap is of the looser."""
    soil = ground.soils[number]
    if soil.thickness == 0.0 or height < -soil.thickness:
        return soil
    return ground.soils[number if height > 0.0 and soil.repose < ground.soils[soil.crust].repose else soil.crust]


@inline
def centre_of(ground: Ground, column: int, row: int) -> tuple[float, float]:
    return ground.relief.west + (column + 0.5) * ground.cell, ground.relief.south + (row + 0.5) * ground.cell


@inline
def shows_continuum(ground: Ground, column: int, row: int) -> bool:
    """Whether a cell is only a picture of continuum soil, which heightfield soil must neither read nor write."""
    if not ground.has_continuum:
        return False
    x, y = centre_of(ground, column, row)
    return ground.kind < BEKKER or in_pit(ground, x, y)


@inline
def marked(height: float, soil: int) -> float:
    """Moved by some nanometres, to hold a soil's number. So all that remembers or records heights keeps that too."""
    return (math.floor(height / (MARK * MARKS)) * MARKS + soil + 1) * MARK


@inline
def laid_soil(ground: Ground, x: float, y: float) -> int:
    """Which of the surface's soils shows where nothing has been disturbed."""
    if ground.laid_soil != 0 and (ground.kind == CONTINUUM or in_pit(ground, x, y)):
        return ground.laid_soil
    return soil_at(ground, x, y)


@inline
def cell_under(ground: Ground, x: float, y: float) -> tuple[int, int]:
    column = clamp((x - ground.relief.west) / ground.cell, 0.0, ground.cell_columns - 1.0)
    return int(column), int(clamp((y - ground.relief.south) / ground.cell, 0.0, ground.cell_rows - 1.0))


@inline
def soil_marked(ground: Ground, height: float, x: float, y: float) -> int:
    """For the height of a cell that shows continuum soil."""
    mark = int(clamp(height, -1e5, 1e5) / MARK) & MARKS - 1
    return laid_soil(ground, x, y) if mark == 0 else min(mark - 1, ground.bare_floor)


@kernel
def soil_shown(ground: Ground, ruts: Ruts, x: float, y: float) -> int:
    """An index into the surface's soils."""
    if not ground.has_continuum:
        return soil_at(ground, x, y)
    column, row = cell_under(ground, x, y)
    cell = find_cell(ground, ruts, column, row) if shows_continuum(ground, column, row) else NONE
    return soil_marked(ground, 0.0 if cell == NONE else ruts.cells[cell].height, x, y)


@inline
def span(low: float, high: float, side: float, count: int) -> tuple[int, int]:
    """Which of a row of equal intervals, the first starting at zero, overlap the one given."""
    return int(clamp(low / side, 0.0, float(count))), int(clamp(high / side + 1.0, 0.0, float(count)))


@kernel
def highest_heap(ground: Ground, ruts: Ruts, low: Vec3, high: Vec3) -> float:
    """A bound on the height of the soil above the undisturbed surface, between two corners."""
    relief, side, highest = ground.relief, TILE_SIDE * ground.cell, 0.0
    west, east = span(low.x - relief.west, high.x - relief.west, side, ground.tile_columns)
    south, north = span(low.y - relief.south, high.y - relief.south, side, (ground.cell_rows - 1) // TILE_SIDE + 1)
    for row in range(south, north):
        for column in range(west, east):
            tile = ruts.directory[row * ground.tile_columns + column]
            if tile > 0:
                highest = max(highest, ruts.tiles[tile - 1].highest)
    return highest


@kernel
def tighten_tile_bound(ground: Ground, ruts: Ruts, index: int) -> None:
    """Tighten the bound on the heights in a cell's tile."""
    tile, highest = index >> 2 * TILE_SHIFT, 0.0
    for cell in range(tile * TILE_CELLS, (tile + 1) * TILE_CELLS):
        if ruts.cells[cell].height > highest:
            column, row = place_of(ruts, cell)
            highest = highest if shows_continuum(ground, column, row) else ruts.cells[cell].height
    ruts.tiles[tile].highest = highest


@kernel
def _rise_at_seam(ground: Ground, ruts: Ruts, u: float, v: float, with_continuum: bool) -> float:
    if -0.5 <= u <= ground.cell_columns - 0.5 and -0.5 <= v <= ground.cell_rows - 0.5:  # level out to the edge
        u, v = min(max(u, 0.0), ground.cell_columns - 1.0), min(max(v, 0.0), ground.cell_rows - 1.0)
    rise = 0.0
    for row in range(max(math.floor(v), 0), min(math.floor(v) + 2, ground.cell_rows)):
        for column in range(max(math.floor(u), 0), min(math.floor(u) + 2, ground.cell_columns)):
            cell = find_cell(ground, ruts, column, row)
            if cell != NONE and (with_continuum or not shows_continuum(ground, column, row)):
                rise += ruts.cells[cell].height * (1.0 - abs(u - column)) * (1.0 - abs(v - row))
    return rise


@inline
def _blended_rise(ground: Ground, ruts: Ruts, x: float, y: float, with_continuum: bool) -> float:
    """Most points have their four cells in one tile."""
    u, v = (
        (x - ground.relief.west) * ground.cells_per_metre - 0.5,
        (y - ground.relief.south) * ground.cells_per_metre - 0.5,
    )
    is_inside = 0.0 <= u < ground.cell_columns - 1.0 and 0.0 <= v < ground.cell_rows - 1.0
    if not is_inside or ground.has_continuum or (int(u) + 1) % TILE_SIDE == 0 or (int(v) + 1) % TILE_SIDE == 0:
        return _rise_at_seam(ground, ruts, u, v, with_continuum)
    cell, cells, east, north = find_cell(ground, ruts, int(u), int(v)), ruts.cells, u - int(u), v - int(v)
    if cell == NONE:
        return 0.0
    near = cells[cell].height * (1.0 - east) + cells[cell + 1].height * east
    far = cells[cell + TILE_SIDE].height * (1.0 - east) + cells[cell + TILE_SIDE + 1].height * east
    return near * (1.0 - north) + far * north


@stage
def soil_rise(ground: Ground, ruts: Ruts, x: float, y: float) -> float:
    """How far heightfield soil's unloaded surface lies above the undisturbed one, between the cells' centres."""
    return 0.0 if ground.kind < BEKKER else _blended_rise(ground, ruts, x, y, False)


@stage
def shown_rise(ground: Ground, ruts: Ruts, x: float, y: float) -> float:
    """Likewise, of continuum soil too."""
    return 0.0 if len(ruts.directory) == 0 else _blended_rise(ground, ruts, x, y, True)


@kernel
def _note_change(ruts: Ruts, cell: Cell, step: int) -> None:
    newest = ruts.changes[cell.change & len(ruts.changes) - 1]
    if cell.change == 0 or newest.serial != cell.change or newest.step <= ruts.scan_step:
        ruts.change_count += 1
        change = ruts.changes[ruts.change_count & len(ruts.changes) - 1]
        change.serial, change.step, change.height, change.earlier = ruts.change_count, step, cell.height, cell.change
        fence()
        cell.change = ruts.change_count
        fence()


@inline
def enqueue(ruts: Ruts, index: int) -> None:
    """Have a cell looked at for slumping."""
    if ruts.cells[index].next == 0:
        if ruts.queue_length == 0:
            ruts.queue_first = index
        else:
            ruts.cells[ruts.queue_last].next = index + 1
        ruts.cells[index].next, ruts.queue_last = -1, index
        ruts.queue_length += 1


@inline
def raise_cell(ruts: Ruts, index: int, height: float, step: int) -> None:
    """To a height, only for it to be seen there."""
    if len(ruts.changes) > 0:
        _note_change(ruts, ruts.cells[index], step)
    ruts.highest, ruts.cells[index].height = max(ruts.highest, height), height
    ruts.tiles[index >> 2 * TILE_SHIFT].changed = step


@inline
def lower_cell(ruts: Ruts, index: int, depth: float, step: int) -> None:
    cell = ruts.cells[index]
    if len(ruts.changes) > 0:
        _note_change(ruts, cell, step)
    cell.height -= depth
    ruts.tiles[index >> 2 * TILE_SHIFT].changed = step
    enqueue(ruts, index)


@inline
def cover_cell(ruts: Ruts, index: int, depth: float, step: int) -> None:
    """Add loose soil, which takes away as much of a rut's firmness as it fills."""
    cell, tile = ruts.cells[index], ruts.tiles[index >> 2 * TILE_SHIFT]
    tile.highest = max(tile.highest, cell.height + depth)
    ruts.highest = max(ruts.highest, tile.highest)
    cell.deepest, cell.lowest = max(cell.deepest - depth / (1.0 - REBOUND), 0.0), min(cell.lowest, cell.height)
    lower_cell(ruts, index, -depth, step)
