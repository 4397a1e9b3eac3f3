"""Turns what is on the tape into records. Taking it off is quick, and the rest is left to whoever writes them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields
from numpy.typing import NDArray

from sim_core.api.engine import Engine
from sim_core.description.data import Floats
from sim_core.replay import tape as entry
from sim_core.replay.columns import Columns
from sim_core.replay.media import MediumWriter
from sim_core.replay.records import Content, Kind
from sim_core.replay.scene import describe_grains, latest_delivery
from sim_core.replay.tape import Tape, are_media_due, build_tape, input_tables, keep_frame, keep_soil, take_entries
from sim_core.rigid.model.declared import Arrays
from sim_core.rigid.model.model import NONE
from sim_core.rigid.model.state import Control
from sim_core.sensors import contact_forces
from sim_core.sensors import frame_layout as layout
from sim_core.sensors.wheels import LOAD_VALUES
from sim_core.terrain.data import TILE_CELLS

Job = Callable[[], Iterable[Content]]
Words = NDArray[np.int64]
HEADING_KEPT = [layout.DUE, layout.STAMP, layout.SOURCE, *range(layout.BIAS, layout.HEADING)]


def _gather(values: NDArray[Any], starts: Words, width: int) -> NDArray[Any]:
    return values[starts[:, None] + np.arange(width)]


class _Chapter:
    """Lays out its entries as tables. Each starts with the last row of the record before, and so stands alone."""

    def __init__(self, engine: Engine, control: Control, columns: Columns, media: dict[str, MediumWriter]) -> None:
        parts, labels = engine.assembly, columns.labels
        self._media, self._sensor_widths = media, parts.sensors.widths
        self._widths = len(labels["motion"]), len(labels["efforts"]), LOAD_VALUES * len(labels["loads"])
        self._inputs = {name: (rows.dtype, rows.shape[1:]) for name, rows in input_tables(control).items()}
        self._last: Arrays = {}
        self._contacts: list[tuple[int, int, NDArray[Any]]] = []  # the step, the rows omitted, and the others
        for sensor in range(len(self._sensor_widths)):
            if delivery := latest_delivery(parts, sensor):
                self._last[f"deliveries/{sensor}"] = np.concatenate(delivery)[None]

    def records(self, words: Words, starts: Words) -> Iterator[Content]:
        kinds, numbers, cells = words[starts + entry.KIND], words.view(float), entry.cell_keys()
        for start in starts[kinds == entry.TILE].tolist():
            heights = numbers[start + entry.CONTENT :][:TILE_CELLS, None].copy()
            self._media["soil"].note(int(words[start + entry.STEP]), int(words[start + entry.PLACE]), cells, heights)
        for medium in self._media.values():
            yield from medium.records()
        frames = starts[kinds == entry.FRAME] + entry.CONTENT + entry.WIND_VALUES
        tables = {
            name: np.asfortranarray(np.concatenate([self._last.get(name, rows[:0]), rows]))  # a still column packs well
            for name, rows in self._frames(numbers, frames).items()
        }
        self._last = {name: rows[-1:].copy() for name, rows in tables.items()}
        tables |= self._contact_forces(numbers, frames)
        for number, (name, (dtype, shape)) in enumerate(self._inputs.items()):
            if len(own := starts[kinds == number]):
                rows = _gather(words, own + entry.CONTENT, words[own[0] + entry.LENGTH] - entry.CONTENT)
                tables[f"inputs/{name}"] = repack_fields(rows.view(dtype).reshape(len(own), *shape))
                tables[f"input_places/{name}"] = words[own[:, None] + [entry.STEP, entry.PLACE]]
        yield Content(Kind.STEPS, {"last": int(tables["steps"][-1])}, tables)

    def _frames(self, numbers: Floats, frames: Words) -> Arrays:
        steps, sensors = numbers[frames + layout.STEP], len(self._sensor_widths)
        fixed = _gather(numbers, frames + layout.MOTION, sum(self._widths) + layout.HEADING * sensors)
        motion, efforts, loads, headings = np.split(fixed, np.cumsum(self._widths), axis=1)
        tables = {"steps": steps.astype(np.int64), "motion": motion, "efforts": efforts}
        tables["loads"] = loads.astype(np.float32)
        tables["wind"] = _gather(numbers, frames - entry.WIND_VALUES, entry.WIND_VALUES)
        for sensor, width in enumerate(self._sensor_widths):
            heading = headings[:, layout.HEADING * sensor :][:, : layout.HEADING]
            due = heading[:, layout.DUE] == steps
            values = _gather(numbers, frames[due] + heading[due, layout.VALUES].astype(np.int64), width)
            tables[f"deliveries/{sensor}"] = np.hstack([heading[due][:, HEADING_KEPT], values])
        return tables

    def _contact_forces(self, numbers: Floats, frames: Words) -> Arrays:
        self._contacts = self._contacts[-1:]
        for frame in frames[numbers[frames + layout.CONTACTS] != NONE].tolist():
            values = numbers[frame:][int(numbers[frame + layout.CONTACTS]) : int(numbers[frame + layout.LENGTH])]
            rows = values[1:].reshape(-1, contact_forces.ROW).astype(np.float32)
            self._contacts.append((int(numbers[frame + layout.STEP]), int(values[0]) - len(rows), rows))
        counts = np.array([(step, len(rows), omitted) for step, omitted, rows in self._contacts])
        forces = np.concatenate([rows for *_, rows in self._contacts])
        return {"contact_counts": counts, "contacts": np.asfortranarray(forces)}


class Recorder:
    """`cut` and `records` are for any thread. All else is for whichever has the simulation, between two steps."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._lock = engine, threading.RLock()
        self._described: object = None  # the assembly whose columns were last written
        self.jobs: deque[Job] = deque()
        self.tape = Tape()

    def begin_chapter(self, control: Control, opening: Job, *, goes_on: bool) -> None:
        """After `end_chapter`. It `goes_on` if no more has changed than poses and velocities."""
        engine, parts = self._engine, self._engine.assembly
        with self._lock:
            self.cut()
            self.tape = build_tape(engine, control, self.tape if self.tape.capacity else None)
            if parts is not self._described:
                self._described, self._columns = parts, Columns(engine)
                columns = self._columns.record(describe_grains(parts))
                self.jobs.append(lambda: [columns])
            self.jobs.append(opening)
            if not goes_on:
                names = ["soil"] * bool(parts.soil) + ["grains"] * bool(self.tape.has_grains)
                self._media = {name: MediumWriter(name, int(parts.state.step)) for name in names}
                self.tape.soil_step = NONE
            self._chapter = _Chapter(engine, control, self._columns, self._media)
            self.keep_frame()
            self._keep_media()
            self.cut()

    def end_chapter(self) -> None:
        """Before anything but a step changes the simulation. It does no harm if nothing does."""
        with self._lock:  # a runner's loop may end just as another thread holds it
            self._keep_media()
            self.keep_frame()

    def keep_frame(self) -> None:
        parts = self._engine.assembly
        with self._lock:
            while not keep_frame(self.tape, parts.model, parts.state, parts.control, True):
                self.cut()

    def attend(self) -> None:
        """Answer a `keep_step` that could not go on."""
        if are_media_due(self.tape, self._engine.assembly.state.step):
            self._keep_grains()
        self.cut()

    def cut(self) -> None:
        with self._lock:
            if self.tape.written != self.tape.taken:
                self.jobs.append(partial(self._chapter.records, *take_entries(self.tape)))

    def records(self) -> Iterator[Content]:
        """Of all that has been cut. For one thread only."""
        while self.jobs:
            yield from self.jobs.popleft()()

    def _keep_media(self) -> None:
        self._keep_grains()
        step = self._engine.assembly.state.step
        while self.tape.soil_step != step and not keep_soil(self.tape, step):
            self.cut()

    def _keep_grains(self) -> None:
        parts, step = self._engine.assembly, int(self._engine.assembly.state.step)
        if self.tape.grains_step != step and self.tape.has_grains and parts.terrain:
            spheres = parts.terrain.spheres()
            rows = np.hstack([spheres.local_centres, spheres.local_velocities])
            self.jobs.append(partial(_note_grains, self._media["grains"], step, rows))
        self.tape.grains_step = step


def _note_grains(writer: MediumWriter, step: int, rows: NDArray[np.float32]) -> Iterator[Content]:
    writer.note(step, 0, np.arange(len(rows)), rows)
    return writer.records()
