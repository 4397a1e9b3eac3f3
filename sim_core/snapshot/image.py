"""An image: all of a world's state but particles and faults, as bytes that fit any world of its make in this process.

Each span has a word with its number of rows, and then those rows. Each sensor follows, with its queue, its held samples
and their values. Only what is in use is read or written, so on soil the cost goes by the ruts and not by the map.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.jit.addresses import WORD, clear_bytes, copy_bytes, read_int, start_of, write_int
from sim_core.jit.direct import CALLS
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage, stage_of
from sim_core.jit.structs import Byte, Table
from sim_core.rigid.model.declared import Arrays
from sim_core.rigid.model.state import Sample, SampleQueue
from sim_core.rigid.sampling.queues import held_arrays, sample_in, values_in
from sim_core.snapshot.layout import Owners, Span, owners_of, row_type, rows_of, spans_of, stored_fields
from sim_core.terrain.data import TILE_CELLS, Cell

QUEUE_BYTES, SAMPLE_BYTES = SampleQueue.storage.itemsize, Sample.storage.itemsize
TILE_BYTES = TILE_CELLS * Cell.storage.itemsize


@inline
def _move(live: int, place: int, count: int, saves: bool) -> int:
    """To the image or from it. Returns the next place there."""
    copy_bytes(live if saves else place, place if saves else live, count)
    return place + count


@inline
def _move_samples(owners: Owners, place: int, saves: bool) -> None:
    model, state = owners.model, owners.state
    for index in range(len(model.sensors)):
        sensor, queue = model.sensors[index], state.sample_queues[index]
        place = _move(start_of(queue), place, QUEUE_BYTES, saves)
        for slot in range(queue.slot, queue.slot + queue.waiting + 1):
            values = start_of(state.sample_values) + WORD * values_in(sensor, slot)
            place = _move(start_of(sample_in(sensor, state, slot)), place, SAMPLE_BYTES, saves)
            place = _move(values, place, WORD * sensor.width, saves)


@inline
def _list_tiles(owners: Owners, listed: bool) -> None:
    ruts, columns = owners.ruts, owners.model.ground.tile_columns
    for index in range(ruts.tile_count):
        ruts.directory[ruts.tiles[index].row * columns + ruts.tiles[index].column] = index + 1 if listed else 0


@stage
def image_size(spans: Table[Span], owners: Owners) -> int:
    size = 0
    for index in range(len(spans)):
        size += WORD + rows_of(spans[index], owners)[1] * spans[index].row_bytes
    for index in range(len(owners.model.sensors)):
        held = owners.state.sample_queues[index].waiting + 1
        size += QUEUE_BYTES + held * (SAMPLE_BYTES + WORD * owners.model.sensors[index].width)
    return size


@stage
def save_image(spans: Table[Span], owners: Owners, place: int) -> None:
    """At an address with room for `image_size` bytes."""
    for index in range(len(spans)):
        start, used, _ = rows_of(spans[index], owners)
        write_int(place, used)
        place = _move(start, place + WORD, used * spans[index].row_bytes, True)
    _move_samples(owners, place, True)


@stage_of(CALLS)
def load_image(spans: Table[Span], image: int, owners: Owners) -> bool:
    """From an address. If a table has too little room it changes nothing, and returns false.

    Where sensors cast rays at soil, `Tiles.leave_to_scans` comes first.
    """
    place, ruts = image, owners.ruts
    for index in range(len(spans)):
        if read_int(place) > rows_of(spans[index], owners)[2]:
            return False
        place += WORD + read_int(place) * spans[index].row_bytes
    place, tiles = image, ruts.tile_count
    _list_tiles(owners, False)
    for index in range(len(spans)):
        place = _move(rows_of(spans[index], owners)[0], place + WORD, read_int(place) * spans[index].row_bytes, False)
    _move_samples(owners, place, False)
    _list_tiles(owners, True)
    clear_bytes(start_of(ruts.cells) + ruts.tile_count * TILE_BYTES, max(tiles - ruts.tile_count, 0) * TILE_BYTES)
    owners.work.placed = False
    return True


def image_of(parts: Assembly) -> Table[Byte]:
    spans, owners = parts.derived(spans_of), parts.derived(owners_of)
    image = Table(Byte, image_size(spans, owners))
    save_image(spans, owners, image.address)
    return image


def arrays_in(image: NDArray[Any], parts: Assembly) -> Arrays:
    """What the owners' `save` would have given when the image was taken."""
    arrays, place = Arrays(), 0

    def take(kind: np.dtype[Any], count: int) -> NDArray[Any]:
        nonlocal place
        given, place = np.ndarray(count, kind, image, place), place + count * kind.itemsize
        values = np.zeros(given.shape, given.dtype)  # so that the padding between fields is zero
        values[...] = given
        return values

    for field in parts.derived(stored_fields):
        rows = take(row_type(field), take(np.dtype(np.int64), 1)[0])
        arrays[field.path] = rows if field.table is not None else rows.reshape(rows.shape[1:])
    for index, width in enumerate(parts.model.sensors.array["width"].tolist()):
        queue = take(SampleQueue.storage, 1)[0]
        held = [(take(Sample.storage, 1), take(np.dtype(float), width)) for _ in range(queue["waiting"] + 1)]
        samples = np.zeros(len(held), Sample.storage)
        samples[:] = [sample[0] for sample, _ in held]
        arrays |= held_arrays(index, (queue["has_delivered"], samples, np.array([values for _, values in held])))
    return arrays
