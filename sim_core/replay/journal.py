"""Writes a run's journal: what happened, so that any release can show it, and its inputs, so that it can be checked."""

import threading
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from sim_core.api.simulation import Simulation, engine_of
from sim_core.description import data
from sim_core.errors import RecordingError
from sim_core.replay.descriptions import Flattener
from sim_core.replay.recorder import Recorder
from sim_core.replay.records import FILE_NAME, FIRST_LINE, Content, Kind
from sim_core.replay.rerun import soil_checksum, this_engine
from sim_core.replay.scene import describe_grains
from sim_core.replay.tape import Tape
from sim_core.rigid.model.declared import Arrays
from sim_core.rigid.model.state import Control
from sim_core.snapshot import Snapshot

WRITING_PERIOD = 0.5  # s of wall time, and so the most that a crash loses
MOST_JOBS = 8  # that wait to be written, beyond which the loop waits too
POLL = 0.001  # s
MOVED_TABLES = "positions", "velocities", "rests"  # all that setting an entity's or a joint's state changes


class Journal:
    """Give it to one `Runner`, and close it once that has stopped. Its own thread does the writing."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._path = Path(folder, FILE_NAME)
        self._numbers: dict[data.Robot | data.Object, int] = {}
        self._has_world = self._is_closing = False
        self._standing: tuple[data.World, int, int] | None = None  # the world, resets and step before a change
        self._failure: Exception | None = None
        self._called = threading.Event()
        self._thread = threading.Thread(target=self._run, name="grouser-journal", daemon=True)

    def close(self) -> None:
        """Write what is left. Raises a `RecordingError` if the journal could not be written."""
        self._is_closing = True
        self._called.set()
        if self._thread.is_alive():
            self._thread.join()
        self.require_sound()

    def require_sound(self) -> None:
        if self._failure is not None:
            failure, self._failure = self._failure, None
            cause = failure.strerror if isinstance(failure, OSError) else repr(failure)
            raise RecordingError(f"{self._path}: cannot be written: {cause}") from failure

    # A runner calls the rest, while its loop is at rest.

    def begin(self, simulation: Simulation, control: Control) -> Tape:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("xb")
        except OSError as error:
            raise RecordingError(f"{self._path}: cannot be written: {error.strerror}") from None
        self._simulation, self._engine = simulation, engine_of(simulation)
        self._recorder = Recorder(self._engine)
        tape = self.note_change(control)
        self._thread.start()
        return tape

    def note_rest(self) -> None:
        self._recorder.keep_frame()

    def expect_change(self) -> None:
        self._recorder.end_chapter()
        self._standing = self._stand()

    def note_change(self, control: Control) -> Tape:
        """Begins a chapter, and returns the tape for a loop that steps with that control."""
        engine, (world, _, step) = self._engine, self._stand()
        moved: Arrays = {}
        snapshot = None
        if self._standing == self._stand():
            moved = {name: getattr(engine.assembly.state, name).array.copy() for name in MOVED_TABLES}
        elif self._standing or step or engine.changes > 1 or describe_grains(engine.assembly):  # or else as loaded
            snapshot = self._simulation.snapshot()
        self._recorder.begin_chapter(control, partial(self._opening, world, step, snapshot, moved), goes_on=bool(moved))
        return self._recorder.tape

    def attend(self) -> None:
        """Do what the loop's tape asks for."""
        self._recorder.attend()
        self._called.set()
        while len(self._recorder.jobs) > MOST_JOBS and self._thread.is_alive():
            time.sleep(POLL)
        if not self._thread.is_alive():
            self._recorder.jobs.clear()

    def end(self) -> None:
        self._recorder.end_chapter()
        self._recorder.cut()
        end = Content(Kind.END, {"soil": soil_checksum(self._engine.assembly)}, {})
        self._recorder.jobs.append(lambda: [end])

    def _stand(self) -> tuple[data.World, int, int]:
        return self._engine.world, self._engine.resets, int(self._engine.assembly.state.step)

    def _run(self) -> None:
        try:
            with self._file:
                self._file.write(FIRST_LINE)
                is_last = False
                while not is_last:
                    self._called.wait(WRITING_PERIOD)
                    self._called.clear()
                    is_last = self._is_closing
                    self._recorder.cut()
                    for content in self._recorder.records():
                        self._file.write(content.pack())
                        self._file.flush()
        except Exception as error:
            self._failure = error

    def _opening(self, world: data.World, step: int, snapshot: Snapshot | None, moved: Arrays) -> Iterator[Content]:
        entities: list[data.Robot | data.Object] = [*world.robots, *world.objects]
        if (new := [entity for entity in entities if entity not in self._numbers]) or not self._has_world:
            self._numbers |= {entity: number for number, entity in enumerate(new, len(self._numbers))}
            rest = None if self._has_world else replace(world, robots=(), objects=())
            flattener, self._has_world = Flattener(), True
            head = {
                "world": flattener.flatten(rest),
                "entities": flattener.flatten(tuple(new)),
                "files": flattener.files,
                "engine": this_engine(),
            }
            yield Content(Kind.ENTITIES, head, flattener.arrays)
        if snapshot is not None:
            yield Content(Kind.SNAPSHOT, *snapshot.portable())
        yield Content(Kind.CHAPTER, {"step": step, "entities": [self._numbers[entity] for entity in entities]}, moved)
