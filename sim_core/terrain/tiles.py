"""The ruts as state: their memory, and how they follow a snapshot, the clock and a spawn."""

import math
import weakref
from typing import Any

import numpy as np

from sim_core.errors import SimulationError
from sim_core.host.memory import memory_at_hand, reserve
from sim_core.jit.kernel import inline
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.model.declared import Arrays, Renumbering, Stateful
from sim_core.rigid.model.ground import Ground
from sim_core.terrain.data import TILE_CELLS, TILE_SIDE, Cell, Change, Grip, Ruts, Tile

RESERVED_TILES = 16384  # 670 MB of addresses; the system lends memory only for the tiles that are used
COMPACT_TILES = 256  # at first, for one of many worlds, which no clock waits for while its room is doubled
REMEMBERED_CHANGES = 1 << 18  # a scan sees the ruts of its own time for this long: some hundred metres of driving
FIRST_TOUCHES = 4096
UNCHECKED_BYTES = 5e7  # any machine that runs this has so much to spare
SPARE_TILES = 64  # for the heaps that follow a step, when it is too late to make room


@inline
def lacks_tiles(ruts: Ruts) -> bool:
    return ruts.tile_count + SPARE_TILES > len(ruts.tiles) < len(ruts.directory)


def require_memory(needed: float, what: str, cell: float) -> None:
    if needed > UNCHECKED_BYTES and needed > (at_hand := memory_at_hand()):
        raise SimulationError(
            f"the soil's {what} need another {needed / 1e9:,.1f} GB with a `terrain.cell` of {cell:g} m, and "
            f"{at_hand / 1e9:,.1f} GB of memory is at hand. A `cell` of {2.0 * cell:g} needs a quarter as much."
        )


class Tiles(Stateful):
    """Heightfield soil writes in them, and so does the surface of continuum soil."""

    state: Ruts

    def __init__(self, ground: Ground, *, scanned: bool, compact: bool) -> None:
        self._ground, tiles = ground, int(ground.tile_columns) * math.ceil(ground.cell_rows / TILE_SIDE)
        reserved, self._is_compact = min(tiles, COMPACT_TILES if compact else RESERVED_TILES), compact
        ruts = Ruts(
            directory=Table(int, tiles),
            tiles=Table(Tile, reserved),
            cells=self._room_for(Cell, reserved * TILE_CELLS),
            changes=self._room_for(Change, REMEMBERED_CHANGES if scanned else 0),
            grips=Table(Grip, FIRST_TOUCHES),
        )
        super().__init__("soil/ruts", ruts)
        self._untouched = self.save()

    def make_room(self) -> None:
        ruts = self.state
        require_memory(2 * ruts.cells.array.nbytes, "ruts", float(self._ground.cell))
        cells, used = self._room_for(Cell, 2 * len(ruts.tiles) * TILE_CELLS), ruts.tile_count * TILE_CELLS
        cells.array[:used] = ruts.cells.array[:used]
        ruts.cells, ruts.tiles = cells, ruts.tiles.resized(2 * len(ruts.tiles))

    def _room_for(self, element: type[Struct], length: int) -> Table[Any]:
        """One world is quicker with huge pages, but each of many would then take megabytes."""
        if not (self._is_compact and length):
            return Table(element, length)
        return Table.over(element, np.frombuffer(reserve(length * element.storage.itemsize), element.storage))

    def clear(self) -> None:
        self.load(self._untouched)

    def leave_to_scans(self) -> None:
        """Before other ruts are loaded, take new tables if a camera's reading may yet be computed from the old."""
        if not len((ruts := self.state).changes):
            return
        earlier = weakref.ref(ruts.changes)  # which every scene holds
        ruts.changes = Table.over(Change, ruts.changes.array)
        if earlier() is not None:
            ruts.directory, ruts.cells = Table(int, len(ruts.directory)), self._room_for(Cell, len(ruts.cells))
            ruts.changes, ruts.tile_count = self._room_for(Change, len(ruts.changes)), 0

    def load(self, arrays: Arrays) -> None:
        ruts, changes = self.state, "soil/ruts/changes"
        self.leave_to_scans()
        self._list_tiles(listed=False)
        ruts.cells.array[: ruts.tile_count * TILE_CELLS] = 0
        super().load(arrays | {changes: arrays[changes][: len(ruts.changes)]})  # a deleted lidar leaves its ring behind
        self._list_tiles(listed=True)

    def move_clock(self, jump: int) -> None:
        super().move_clock(jump)
        changed = self.state.tiles.array["changed"][: self.state.tile_count]
        changed[:] = np.maximum(changed, 0)

    def carry_from(self, old: Stateful, numbers: Renumbering) -> None:
        """The ruts stay the same struct, which the terrain and earlier frames point to."""
        assert isinstance(old, Tiles)
        if len(old.state.changes) == 0:
            old.state.changes = self.state.changes
        Stateful.__init__(self, self.tag, old.state)
        super().carry_from(old, numbers)

    def _list_tiles(self, *, listed: bool) -> None:
        ruts = self.state
        tiles = ruts.tiles.array[: ruts.tile_count]
        places = tiles["row"] * self._ground.tile_columns + tiles["column"]
        ruts.directory.array[places] = range(1, len(tiles) + 1) if listed else 0
