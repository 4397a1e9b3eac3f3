"""Writes all that a runner does to its simulation, so that it can be done again."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_core.api.simulation import engine_of
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import RecordingError
from sim_core.replay.checks import motion_checksum, soil_checksum
from sim_core.replay.descriptions import Flattener
from sim_core.replay.inputs import ROW
from sim_core.replay.records import FILE_NAME, FIRST_LINE, Kind, pack
from sim_core.rigid.model.declared import Arrays
from sim_core.sensors.frame import Frame
from sim_core.snapshot import Snapshot

if TYPE_CHECKING:
    from sim_core.api.simulation import Simulation

WRITING_PERIOD = 0.5  # s of wall time, and so the most that a crash loses
WHOLE_STATE_RATE = 1.0  # simulated Hz; every other frame leaves only a checksum
MOVED_TABLES = "positions", "velocities", "rests"  # all that setting an entity's or a joint's state changes


class Journal:
    """Give it to one `Runner`, and close it once that has stopped. Its own thread does the writing."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._path = Path(folder, FILE_NAME)
        self._lock = threading.Lock()
        self._pending: deque[Callable[[], None]] = deque()  # each writes some records
        self._inputs: list[Floats] = []
        self._checks: list[tuple[int, int]] = []
        self._states: Arrays = {}
        self._numbers: dict[data.Robot | data.Object, int] = {}
        self._has_world = False
        self._standing: tuple[data.World, int, int] | None = None  # the world, resets and step of the last frame
        self._failure: OSError | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="grouser-journal", daemon=True)

    def begin(self, simulation: "Simulation") -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("xb")
        except OSError as error:
            raise RecordingError(f"{self._path}: cannot be written: {error.strerror}") from None
        self._pending.append(partial(self._append, FIRST_LINE))
        self.note_change(simulation)
        self._thread.start()

    def note_inputs(self, rows: Floats) -> None:
        with self._lock:
            self._inputs.append(rows)

    def note_frame(self, frame: Frame) -> None:
        """After the inputs of every step before it."""
        view, self._standing = frame, (frame.world, frame.resets, frame.step)
        with self._lock:
            self._checks.append((frame.step, motion_checksum(view.positions, view.velocities)))
            if frame.due(WHOLE_STATE_RATE):
                self._states[str(frame.step)] = np.append(view.positions, view.velocities)

    def note_change(self, simulation: "Simulation") -> None:
        """Begins a chapter. The simulation must be idle."""
        state, step = engine_of(simulation).assembly.state, int(engine_of(simulation).assembly.state.step)
        moved: Arrays = {}
        snapshot = None
        if self._standing == (simulation.world, engine_of(simulation).resets, step):
            moved = {name: getattr(state, name).array.copy() for name in MOVED_TABLES}
        elif self._standing or step or engine_of(simulation).changes > 1:  # or else it is as it was loaded
            snapshot = simulation.snapshot()
        with self._lock:
            self._cut()
            self._pending.append(partial(self._write_chapter, simulation.world, step, snapshot, moved))

    def end(self, simulation: "Simulation") -> None:
        """After a step that diverged, the last good state has had no frame."""
        if self._standing != (
            simulation.world,
            engine_of(simulation).resets,
            engine_of(simulation).assembly.state.step,
        ):
            self.note_frame(simulation.present())
        head = {"soil": soil_checksum(engine_of(simulation).assembly)}
        with self._lock:
            self._cut()
            self._pending.append(partial(self._write, Kind.END, head, {}))

    def require_sound(self) -> None:
        if self._failure is not None:
            failure, self._failure = self._failure, None
            raise RecordingError(f"{self._path}: cannot be written: {failure.strerror}")

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()
        self.require_sound()

    def _cut(self) -> None:
        if self._inputs or self._checks:
            inputs, checks = np.vstack([np.empty((0, ROW)), *self._inputs]), np.array(self._checks, np.int64)
            arrays = {"inputs": inputs, "checks": checks.reshape(-1, 2)} | self._states
            self._pending.append(partial(self._write, Kind.STEPS, {}, arrays))
            self._inputs, self._checks, self._states = [], [], {}

    def _run(self) -> None:
        try:
            with self._file:
                while True:
                    closing = self._closing.wait(WRITING_PERIOD)
                    with self._lock:
                        self._cut()
                    while self._pending:
                        self._pending.popleft()()
                    if closing:
                        return
        except OSError as error:
            self._failure = error

    def _append(self, content: bytes) -> None:
        self._file.write(content)
        self._file.flush()

    def _write(self, kind: Kind, head: dict[str, Any], arrays: Arrays) -> None:
        self._append(pack(kind, head, arrays))

    def _write_chapter(self, world: data.World, step: int, snapshot: Snapshot | None, moved: Arrays) -> None:
        entities: list[data.Robot | data.Object] = [*world.robots, *world.objects]
        if (new := [entity for entity in entities if entity not in self._numbers]) or not self._has_world:
            self._numbers |= {entity: number for number, entity in enumerate(new, len(self._numbers))}
            rest = None if self._has_world else replace(world, robots=(), objects=())
            flattener, self._has_world = Flattener(), True
            head = {"world": flattener.flatten(rest), "entities": flattener.flatten(new), "files": flattener.files}
            self._write(Kind.ENTITIES, head, flattener.arrays)
        if snapshot is not None:
            self._write(Kind.SNAPSHOT, *snapshot.portable())
        self._write(Kind.CHAPTER, {"step": step, "entities": [self._numbers[entity] for entity in entities]}, moved)
