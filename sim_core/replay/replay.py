"""Takes a recorded run's steps again, with each input at the step at which it was applied."""

import bisect
import time
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sim_core.api.simulation import Simulation, engine_of
from sim_core.jit.structs import Table
from sim_core.replay.chapters import Chapter, Contents
from sim_core.replay.checks import largest_difference, motion_checksum, soil_checksum
from sim_core.replay.inputs import SLOT, STEP, apply_inputs
from sim_core.sensors.frame import Frame
from sim_core.snapshot import Snapshot

FIRST_SPACING = 0.1  # s of stepping, by the wall clock, from one bookmark to the next
BOOKMARK_BYTES = 512 << 20  # beyond which every other one is dropped, and the spacing doubled


@dataclass(frozen=True)
class Difference:
    step: int  # of the first frame that is not as recorded
    time: float  # s
    agreed_until: int  # the step of the frame before it

    def __str__(self) -> str:
        return f"at step {self.step} ({self.time:g} s), having agreed at step {self.agreed_until}"


class _Bookmark(NamedTuple):
    position: int
    chapter: int
    snapshot: Snapshot


class Replay:
    """A `position` counts the steps since the recording began. Unlike time, no reset takes it back."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self._contents = Contents(Path(folder))
        self._chapters = self._contents.chapters
        self.length = self._chapters[-1].end  # the last position
        self.is_whole = self._contents.soil is not None
        self.difference: Difference | None = None  # the first that was met
        self.extent = ""  # who differed and by how much, at the next state that the journal has in full
        self.checked = 0  # frames
        self.sim = Simulation(self._chapters[0].world)
        self._spacing, self._unmarked = FIRST_SPACING, 0.0
        self._applied = 0  # of the chapter's rows of inputs
        self._rows = Table(float, 0)
        self._enter(0)
        self._bookmarks = [_Bookmark(0, 0, self.sim.snapshot())]
        self._last_mark = self._bookmarks[0]  # at or before the present
        self._check()

    @property
    def position(self) -> int:
        return self._chapter.start + self._step - self._chapter.first_step

    @property
    def at_end(self) -> bool:
        return self._chapter is self._chapters[-1] and self._step == self._chapter.last_step

    @property
    def soil_agrees(self) -> bool:
        """At the end of a whole recording."""
        return soil_checksum(engine_of(self.sim).assembly) == self._contents.soil

    def frame(self) -> Frame:
        """The present, with its contact forces and the readings of this step."""
        return self.sim.present(contacts=True)

    def advance(self, until: int | None = None) -> None:
        """To the next frame that the run made or the next change, but not beyond the position `until`."""
        chapter, began = self._chapter, time.perf_counter()
        if self._step == chapter.last_step:
            if not self.at_end:
                self._enter(self._number + 1)
                self._check()
            return
        goal = self._frame_steps[bisect.bisect_right(self._frame_steps, self._step)]
        if until is not None:
            goal = min(goal, until - chapter.start + chapter.first_step)
        while (step := self._step) < goal:
            end = bisect.bisect_right(self._input_steps, step, self._applied)
            apply_inputs(self._rows, self._applied, end, engine_of(self.sim).assembly.control)
            self._applied = end
            self.sim.step(min([goal, *self._input_steps[end : end + 1]]) - step)
        self._check()
        self._mark(time.perf_counter() - began)

    def seek(self, position: int, goes_on: Callable[[], bool] = lambda: True) -> None:
        """From the nearest earlier bookmark or snapshot, unless the present is nearer. `goes_on` may break it off."""
        position = min(max(position, 0), self.length)
        mark = self._bookmarks[bisect.bisect_right(self._bookmarks, position, key=lambda mark: mark.position) - 1]
        saved = [
            n
            for n, chapter in enumerate(self._chapters)
            if chapter.snapshot and mark.position < chapter.start <= position
        ]
        if not (self._chapters[saved[-1]].start if saved else mark.position) <= self.position <= position:
            if saved:
                self._enter(saved[-1])
            else:
                self._return_to(mark)
        while self.position < position and goes_on():
            self.advance(position)
        while self.position == position == self._chapter.end and not self.at_end:  # what was changed just then
            self.advance()

    @property
    def _step(self) -> int:
        return int(engine_of(self.sim).assembly.state.step)

    def _open(self, number: int) -> Chapter:
        self._number, self._chapter = number, (chapter := self._chapters[number])
        self._inputs, self._frame_steps, self._applied = chapter.inputs(), list(chapter.checks), 0
        self._rows = Table.over(float, self._inputs.ravel())
        self._input_steps: list[int] = self._inputs[:, STEP].astype(np.int64).tolist()
        return chapter

    def _enter(self, number: int) -> None:
        chapter = self._open(number)
        if chapter.snapshot is not None:
            self.sim.restore(Snapshot(*chapter.snapshot.open(), str(self._contents.path)), chapter.world)
        elif chapter.moved:
            with engine_of(self.sim).changing_state("replay") as state:
                for name, values in chapter.moved.items():
                    getattr(state, name).array[:] = values

    def _return_to(self, mark: _Bookmark) -> None:
        if mark.chapter != self._number:
            self._open(mark.chapter)
        self.sim.restore(mark.snapshot)
        self._unmarked = 0.0
        # A snapshot's faults are those that Python was told of, so the latest row of each slot is applied again.
        self._applied = bisect.bisect_left(self._input_steps, self._step)
        earlier = self._inputs[: self._applied][::-1]
        latest = earlier[np.unique(earlier[:, SLOT], return_index=True)[1]]
        apply_inputs(Table.of(float, latest.ravel()), 0, len(latest), engine_of(self.sim).assembly.control)

    def _check(self) -> None:
        chapter, step, state = self._chapter, self._step, engine_of(self.sim).assembly.state
        if step not in chapter.checks:
            return
        self.checked += 1
        if chapter.checks[step] != motion_checksum(state.positions.array, state.velocities.array):
            before = self._frame_steps[max(bisect.bisect_left(self._frame_steps, step) - 1, 0)]
            self.difference = self.difference or Difference(step, self.sim.time, before)
            if not self.extent and step in chapter.states:
                self.extent = (
                    f"at {self.sim.time:g} s, {largest_difference(engine_of(self.sim).assembly, chapter.states[step])}"
                )

    def _mark(self, seconds: float) -> None:
        """By the cost of the steps, so that a seek takes about as long in a slow world as in a quick one."""
        marks, position = self._bookmarks, self.position
        place = bisect.bisect_right(marks, position, key=lambda mark: mark.position)
        passed, self._last_mark = marks[place - 1] is not self._last_mark, marks[place - 1]
        self._unmarked = 0.0 if passed else self._unmarked + seconds
        if self._unmarked > self._spacing and position > marks[place - 1].position:
            marks.insert(place, _Bookmark(position, self._number, self.sim.snapshot()))
            if sum(mark.snapshot.nbytes for mark in marks) > BOOKMARK_BYTES:
                self._bookmarks, self._spacing = marks[::2], 2 * self._spacing
