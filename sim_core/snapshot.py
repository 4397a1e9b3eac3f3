"""A copy of all that replay needs."""

from typing import Any

from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.maths.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.model.ground import TILE_CELLS


def _parts(assembly: Assembly) -> list[NDArray[Any]]:
    """Views of the used part of every table in the state and the control."""
    state, ruts = assembly.state, assembly.state.ruts
    whole = [table for table in vars(state).values() if isinstance(table, Table)]
    return [
        *(table.array for table in whole),
        assembly.control.commands.array,
        assembly.control.pushes.array,
        ruts.changes.array[: ruts.change_count + 1],
        state.contacts.items.array[: state.contacts.count],
        ruts.touches.items.array[: ruts.touches.count],
        ruts.tiles.array[: ruts.tile_count],
        ruts.cells.array[: ruts.tile_count * TILE_CELLS],
    ]


def _list_tiles(assembly: Assembly, *, listed: bool) -> None:
    ruts = assembly.state.ruts
    tiles = ruts.tiles.array[: ruts.tile_count]
    places = tiles["row"] * assembly.model.ground.tile_columns + tiles["column"]
    ruts.directory.array[places] = range(1, len(tiles) + 1) if listed else 0


class Snapshot:
    """The state, soil and commands of one simulation at one step."""

    def __init__(self, assembly: Assembly) -> None:
        state = assembly.state
        self._assembly = assembly
        self._counts = state.step, state.contacts.count, state.ruts.touches.count, state.ruts.tile_count
        self._changes = state.ruts.change_count, state.ruts.watched_step
        self._outside = assembly.control.push_count, Vec3(*assembly.control.wind)
        self._parts = [part.copy() for part in _parts(assembly)]

    def write_into(self, assembly: Assembly) -> None:
        if assembly is not self._assembly:
            raise ValueError("this snapshot was taken from another simulation")
        state, ruts = assembly.state, assembly.state.ruts
        _list_tiles(assembly, listed=False)
        ruts.cells.array[: ruts.tile_count * TILE_CELLS] = 0
        state.step, state.contacts.count, ruts.touches.count, ruts.tile_count = self._counts
        ruts.change_count, ruts.watched_step = self._changes
        assembly.control.push_count, assembly.control.wind = self._outside
        for part, saved in zip(_parts(assembly), self._parts, strict=True):
            part[:] = saved
        _list_tiles(assembly, listed=True)
