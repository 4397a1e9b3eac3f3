"""What a journal keeps of the state, to tell whether a replay agrees with it."""

import zlib

import numpy as np

from sim_core.assembly.transfer import items_of
from sim_core.assembly.world import Assembly
from sim_core.description.data import Floats
from sim_core.terrain.data import TILE_CELLS


def motion_checksum(positions: Floats, velocities: Floats) -> int:
    return zlib.crc32(velocities.data, zlib.crc32(positions.data))


def soil_checksum(parts: Assembly) -> int:
    ruts, checksum = parts.ruts, 0
    cells = ruts.cells.array[: ruts.tile_count * TILE_CELLS]
    for name in cells.dtype.names or ():  # field by field, since the padding between them means nothing
        checksum = zlib.crc32(cells[name].tobytes(), checksum)
    return checksum


def largest_difference(parts: Assembly, recorded: Floats) -> str:
    """Between the state and the recorded positions and velocities, in words."""
    state, gaps = parts.state, []
    gap = np.abs(np.append(state.positions.array, state.velocities.array) - recorded)
    for name in (*parts.robots, *parts.objects):
        own = items_of(parts, [name])
        moved, sped = gap[own["coordinates"]], gap[len(state.positions) + own["dofs"]]
        gaps.append((moved.max(initial=0.0), sped.max(initial=0.0), name))
    position, velocity, name = max(gaps)
    return f"{name!r} differs most, by {position:.3g} in position and {velocity:.3g} in velocity"
