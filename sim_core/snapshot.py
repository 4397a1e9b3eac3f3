"""A copy of all that replay needs."""

from typing import Any

from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.model.ground import TILE_CELLS


def _parts(assembly: Assembly) -> list[NDArray[Any]]:
    """Views of the used part of every table in the state and the control."""
    state, ruts = assembly.state, assembly.state.ruts
    whole = state.positions, state.velocities, state.joints, state.imus, state.scan_steps, state.scan_positions
    return [
        *(table.array for table in whole),
        assembly.control.commands.array,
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
        self._parts = [part.copy() for part in _parts(assembly)]

    def write_into(self, assembly: Assembly) -> None:
        if assembly is not self._assembly:
            raise ValueError("this snapshot was taken from another simulation")
        state, ruts = assembly.state, assembly.state.ruts
        _list_tiles(assembly, listed=False)
        ruts.cells.array[: ruts.tile_count * TILE_CELLS] = 0
        state.step, state.contacts.count, ruts.touches.count, ruts.tile_count = self._counts
        for part, saved in zip(_parts(assembly), self._parts, strict=True):
            part[:] = saved
        _list_tiles(assembly, listed=True)
