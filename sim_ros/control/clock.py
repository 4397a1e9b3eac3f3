"""The clock of a run as its users see it: playing, paused, stopped and stepped. Also why a request is refused."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sim_core import Simulation
    from sim_core.realtime import Runner
    from sim_core.realtime.loop import Statistics
    from sim_core.sensors.frame import Frame
    from sim_ros.ros2_control.managers import Managers

POLL = 0.001  # s between looks for a frame
STEPS_AT_ONCE = 50  # between which other requests get their turn
STEPS_AHEAD = 20 * STEPS_AT_ONCE  # of the topics, at most; their frames wait in memory
SCOPE_TIME, SCOPE_STATE, SCOPE_SPAWNED, SCOPE_ALL = 1, 2, 4, 255  # ResetSimulation.srv


class Refusal(Exception):
    """`code` names a constant of simulation_interfaces: one of the service's response, or else of Result."""

    def __init__(self, code: str, message: object) -> None:
        super().__init__(str(message))
        self.code = code


def failed(message: object) -> Refusal:
    return Refusal("RESULT_OPERATION_FAILED", message)


def unsupported(message: object) -> Refusal:
    return Refusal("RESULT_FEATURE_UNSUPPORTED", message)


class Clock:
    """One thread takes the frames and publishes them. Any other may pause, step and change the simulation.

    When the clock has come to rest, the taking thread calls `on_rest`, to publish the state that it rests in.
    """

    def __init__(self, sim: Simulation, runner: Runner, on_rest: Callable[[], object] = lambda: None) -> None:
        self.sim, self._runner, self._on_rest = sim, runner, on_rest
        self.quitting = False
        self.managers: Managers | None = None  # of ros2_control
        self._stopped = False
        self._turn = threading.RLock()  # of whoever steps or changes the simulation
        self._stepping = threading.Lock()
        self._flushes: list[threading.Event] = []
        self._wake = threading.Event()
        self._rested = True
        self._closed = False

    def start(self) -> None:
        self._runner.start()

    def close(self) -> None:
        """No more frames will be taken."""
        self._closed = True

    @property
    def paused(self) -> bool:
        return self._runner.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._stopped, self._runner.paused = False, paused

    @property
    def speed(self) -> float:
        """Simulated seconds for each of the wall clock; infinite for flat out."""
        return self._runner.speed

    @speed.setter
    def speed(self, speed: float) -> None:
        self._runner.speed = speed

    @property
    def statistics(self) -> Statistics:
        return self._runner.statistics

    @property
    def frame(self) -> Frame:
        """The newest, even before it is published."""
        return self._runner.latest

    @property
    def awaited(self) -> list[str]:
        """The robots whose controllers hold the clock up."""
        return []

    @property
    def state(self) -> str:
        """As SimulationState.msg names it."""
        if self.quitting:
            return "STATE_QUITTING"
        return "STATE_STOPPED" if self._stopped else "STATE_PAUSED" if self.paused else "STATE_PLAYING"

    def carry_contacts(self, wanted: bool) -> None:
        self._runner.carry_contacts(wanted)

    def set_state(self, state: str) -> None:
        if state == self.state:
            raise Refusal("ALREADY_IN_TARGET_STATE", f"the simulation is in {state} already")
        if self.quitting or state not in ("STATE_PLAYING", "STATE_PAUSED", "STATE_STOPPED", "STATE_QUITTING"):
            raise Refusal("INCORRECT_TRANSITION", f"the simulation cannot go from {self.state} to {state}")
        if state == "STATE_QUITTING":
            self.quitting = True
        elif state == "STATE_PLAYING":
            self.paused = False
        else:
            self.paused = True
            self._stopped = state == "STATE_STOPPED"
            # Either way, the last step has ended when the caller goes on.
            with self.setting_time(afresh=True) if state == "STATE_STOPPED" else self.changing():
                if state == "STATE_STOPPED":
                    self.sim.reset()

    def step(self, count: int, progress: Callable[[int], bool] | None = None) -> None:
        """Returns when the last step is published. `progress` is told each step's number, and says whether to go on."""
        if not self.paused:
            raise failed("the simulation is playing; pause it first")
        done, at_once, self._stopped = 0, STEPS_AT_ONCE if progress is None else 1, False
        with self._stepping:
            while done < count:
                part = self._wait_for_room(min(at_once, count - done))
                with self._taking_turn():
                    if not self.paused or self._stopped or not self._advance(part):
                        raise failed(f"the simulation was played, stopped or ended after {done} of {count} steps")
                done += part
                if progress is not None and not progress(done):
                    break
                if done % STEPS_AHEAD < part:
                    self._flush()
            self._wait_for_room(0)  # so that what the caller does next comes after the last step's update
        self._flush()

    def reset(self, scope: int) -> None:
        if scope not in (0, SCOPE_ALL) and scope > SCOPE_TIME | SCOPE_STATE | SCOPE_SPAWNED:
            raise unsupported(f"the scope is {scope}; add up 1 for time, 2 for state and 4 for what was spawned")
        scope = scope or SCOPE_ALL
        with self.setting_time(afresh=bool(scope & SCOPE_STATE)) if scope & SCOPE_TIME else self.changing():
            self.sim.reset(*(bool(scope & part) for part in (SCOPE_TIME, SCOPE_STATE, SCOPE_SPAWNED)))

    @contextmanager
    def changing(self) -> Iterator[None]:
        """The simulation is idle inside."""
        with self._taking_turn(), self._runner.hold():
            yield

    @contextmanager
    def setting_time(self, afresh: bool) -> Iterator[None]:
        """As `changing`, with the robots' controllers stopped. With `afresh` they forget what came before."""
        if self.managers is None or not self.managers.any:
            with self.changing():
                yield
            return
        with self.managers.restarting() as start:
            changed = False
            try:
                with self.changing():
                    yield
                changed = True
            finally:
                self._flush()
                start(afresh and changed)

    def take(self, timeout: float) -> list[Frame]:
        """As `Runner.take`. Each call also says that the frames of the last have been published."""
        deadline = time.monotonic() + timeout
        while True:
            self._wake.clear()
            flushes = self._flushes[:]
            resting = self.paused and not (self._stepping.locked() or self._runner.owes_steps)
            if frames := self._runner.take():
                self._rested = False
                return frames
            if resting and not self._rested:
                self._rested = True
                self._on_rest()
            for flush in flushes:
                self._flushes.remove(flush)
                flush.set()
            self._when_published()
            if self._runner.finished or time.monotonic() >= deadline:
                return []
            self._wake.wait(self._patience())

    def _when_published(self) -> None:
        """Called by the taking thread whenever it finds no frame."""

    def _patience(self) -> float:
        """Seconds until it looks again, unless it is woken."""
        return POLL

    def _wait_for_room(self, count: int) -> int:
        """How many of the steps that were asked for may be taken now."""
        return count

    def _taking_turn(self) -> AbstractContextManager[object]:
        return self._turn

    def _advance(self, count: int) -> bool:
        """Returns whether all the steps were taken."""
        before = self._runner.statistics.steps
        with suppress(RuntimeError):  # it was played a moment ago
            self._runner.step(count)
        return self._runner.statistics.steps - before == count

    def _flush(self) -> None:
        """Wait until the frames made so far have been published."""
        published = threading.Event()
        self._flushes.append(published)
        self._wake.set()
        while not (published.wait(0.05) or self._closed):
            pass
