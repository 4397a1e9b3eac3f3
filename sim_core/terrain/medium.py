"""Heightfield soil as a medium."""

import math

import numpy as np

from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.rigid.collision.terrain import is_near_ground
from sim_core.rigid.media import Medium
from sim_core.rigid.model.declared import Arrays, Renumbering, Stateful
from sim_core.rigid.model.ground import Ground, Soil
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import CYLINDER, Shape
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import MEDIUM_STOPPED, OK, Workspace
from sim_core.terrain.data import (
    TILE_CELLS,
    TILE_SIDE,
    TILES_FULL,
    TOUCHES_FULL,
    Cell,
    Change,
    Grip,
    Patch,
    Ruts,
    SoilData,
    SoilStep,
    Spoil,
    Tile,
    Touch,
    Touches,
    Wall,
)
from sim_core.terrain.laws import LawElement
from sim_core.terrain.patch import breadth
from sim_core.terrain.soil import press_soil
from sim_core.terrain.spoil import move_soil
from sim_core.terrain.walls import POST_FACES

RESERVED_TILES = 16384  # 670 MB of addresses; the system lends memory only for the tiles that are used
COMPACT_TILES = 32  # at first, for one of many worlds, which no clock waits for while its room is doubled
REMEMBERED_CHANGES = 1 << 18  # a scan sees the ruts of its own time for this long: some hundred metres of driving
LARGEST_LUG = 0.25  # of its wheel's breadth
FIRST_TOUCHES = 4096
SPARE_TILES = 64  # for the heaps that follow a step, when it is too late to make room


@stage
def _load(medium: SoilData, model: Model, state: State, work: Workspace) -> int:
    ruts, step = medium.ruts, medium.step
    step.number, step.touches.count, step.patch_count, step.wall_count = state.step, 0, 0, 0
    step.status = TILES_FULL if ruts.tile_count + SPARE_TILES > len(ruts.tiles) < len(ruts.directory) else OK
    for shape in range(len(model.shapes)):
        if step.status == OK and is_near_ground(model, state, work.solids[shape], ruts.highest):
            step.status = press_soil(medium, model, state, shape, work)
    return MEDIUM_STOPPED if step.status in (TOUCHES_FULL, TILES_FULL) else step.status


def allocate_ruts(ground: Ground, *, scanned: bool, compact: bool) -> Ruts:
    tiles = int(ground.tile_columns) * math.ceil(ground.cell_rows / TILE_SIDE)
    reserved = min(tiles, COMPACT_TILES if compact else RESERVED_TILES)
    return Ruts(
        directory=Table(int, tiles),
        tiles=Table(Tile, reserved),
        cells=Table(Cell, reserved * TILE_CELLS),
        changes=Table(Change, REMEMBERED_CHANGES if scanned else 0),
        grips=Table(Grip, FIRST_TOUCHES),
    )


def _number_walls(shapes: list[Shape], wheels: set[int]) -> int:
    """Tell each shape where its walls start, and whether it is a lug. Returns how many walls there are."""
    walls, largest = 0, dict.fromkeys(wheels, 0.0)
    for shape in shapes:
        if shape.body in wheels:
            largest[shape.body] = max(largest[shape.body], breadth(shape))
    for shape in shapes:
        shape.first_wall, shape.is_lug = walls, breadth(shape) < LARGEST_LUG * largest.get(shape.body, 0.0)
        if shape.tree != NONE:
            walls += POST_FACES if shape.kind <= CYLINDER else len(shape.faces)
    return walls


class SoilMedium(Medium):
    state: SoilData

    def __init__(self, ground: Ground, ruts: Ruts, shapes: list[Shape], wheels: set[int], law: LawElement) -> None:
        """`wheels` are the bodies that can turn without end."""
        self._ground, walls = ground, _number_walls(shapes, wheels)
        step = SoilStep(
            law=law, touches=Touches(items=Table(Touch, 0)), patches=Table(Patch, len(shapes)), walls=Table(Wall, walls)
        )
        data = SoilData(ruts=ruts, step=step, walls=Table(Wall, walls))
        data.spoils, data.hurries = Table(Spoil, len(shapes)), Table(float, len(shapes))
        super().__init__("soil", data, _load, None, move_soil)
        self._fit_touches()

    def resume(self) -> None:
        ruts = self.state.ruts
        if self.state.step.status == TOUCHES_FULL:
            ruts.grips = ruts.grips.resized(2 * len(ruts.grips))
            self._fit_touches()
        else:
            ruts.cells = ruts.cells.resized(2 * len(ruts.tiles) * TILE_CELLS)
            ruts.tiles = ruts.tiles.resized(2 * len(ruts.tiles))

    def load(self, arrays: Arrays) -> None:
        ruts, changes = self.state.ruts, "soil/ruts/changes"
        self._list_tiles(listed=False)
        ruts.cells.array[: ruts.tile_count * TILE_CELLS] = 0
        super().load(arrays | {changes: arrays[changes][: len(ruts.changes)]})  # a deleted lidar leaves its ring behind
        self._list_tiles(listed=True)
        self._fit_touches()

    def move_clock(self, jump: int) -> None:
        super().move_clock(jump)
        changed = self.state.ruts.tiles.array["changed"][: self.state.ruts.tile_count]
        changed[:] = np.maximum(changed, 0)

    def carry_from(self, old: Stateful, numbers: Renumbering) -> None:
        """The ruts stay the same struct, which the terrain and earlier frames point to."""
        assert isinstance(old, SoilMedium)
        if len(old.state.ruts.changes) == 0:
            old.state.ruts.changes = self.state.ruts.changes
        self.state.ruts = old.state.ruts
        Stateful.__init__(self, self.tag, self.state)
        super().carry_from(old, numbers)
        self._fit_touches()

    def _fit_touches(self) -> None:
        step, grips = self.state.step, len(self.state.ruts.grips)
        if len(step.touches.items) != grips:
            step.touches.items = Table(Touch, grips)
            if step.law.element.function:
                step.soils, step.soil_numbers = Table(Soil, grips), Table(int, grips)

    def _list_tiles(self, *, listed: bool) -> None:
        ruts = self.state.ruts
        tiles = ruts.tiles.array[: ruts.tile_count]
        places = tiles["row"] * self._ground.tile_columns + tiles["column"]
        ruts.directory.array[places] = range(1, len(tiles) + 1) if listed else 0
