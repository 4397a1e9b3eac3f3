"""Takes back what trying a step does to the soil: it starts tiles, and notes which cells a shape stands over."""

from typing import Final

from sim_core.derivatives.sandbox import Sandbox
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table, clear_range
from sim_core.rigid.model.ground import Ground
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.workspace import OK
from sim_core.step import start_from_state
from sim_core.terrain.data import TILE_CELLS, TILE_SIDE, Ruts
from sim_core.terrain.ruts import span

NOTES_FULL: Final = 100  # a status
SLACK = 2.0  # cells, round a shape's bounds


class SoilNotes(Struct):
    """Of the tiles under the bodies."""

    tile_count: int  # of the ruts
    tiles: Table[int]
    count: int
    held: Table[int]  # (tiles, TILE_CELLS), as each cell's


def soil_notes(tiles: int) -> SoilNotes:
    return SoilNotes(tiles=Table(int, tiles), held=Table(int, tiles * TILE_CELLS))


@stage
def _note_tile(ruts: Ruts, tile: int, notes: SoilNotes) -> int:
    for index in range(notes.count):
        if notes.tiles[index] == tile:
            return OK
    if notes.count == len(notes.tiles):
        return NOTES_FULL
    for cell in range(TILE_CELLS):
        notes.held[notes.count * TILE_CELLS + cell] = ruts.cells[tile * TILE_CELLS + cell].held
    notes.tiles[notes.count] = tile
    notes.count += 1
    return OK


@stage
def keep_soil(box: Sandbox, ruts: Ruts, notes: SoilNotes) -> int:
    ground, solids = box.model.ground, box.work.solids
    side, rows = TILE_SIDE * ground.cell, (ground.cell_rows - 1) // TILE_SIDE + 1
    notes.tile_count, notes.count = ruts.tile_count, 0
    start_from_state(box.model, box.state, box.work)
    for index in range(len(solids)):
        solid, slack = solids[index], SLACK * ground.cell + solids[index].margin
        if solid.shape.tree == NONE:
            continue
        x, y = ground.relief.west, ground.relief.south
        west, east = span(solid.low.x - slack - x, solid.high.x + slack - x, side, ground.tile_columns)
        south, north = span(solid.low.y - slack - y, solid.high.y + slack - y, side, rows)
        for row in range(south, north):
            for column in range(west, east):
                tile = ruts.directory[row * ground.tile_columns + column] - 1
                if tile != NONE and _note_tile(ruts, tile, notes) != OK:
                    return NOTES_FULL
    return OK


@stage
def restore_soil(ground: Ground, ruts: Ruts, notes: SoilNotes) -> None:
    for index in range(notes.count):
        for cell in range(TILE_CELLS):
            ruts.cells[notes.tiles[index] * TILE_CELLS + cell].held = notes.held[index * TILE_CELLS + cell]
    for tile in range(notes.tile_count, ruts.tile_count):
        ruts.directory[ruts.tiles[tile].row * ground.tile_columns + ruts.tiles[tile].column] = 0
    clear_range(ruts.cells, notes.tile_count * TILE_CELLS, ruts.tile_count * TILE_CELLS)
    clear_range(ruts.tiles, notes.tile_count, ruts.tile_count)
    ruts.tile_count = notes.tile_count
