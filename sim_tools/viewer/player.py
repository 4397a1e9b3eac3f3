"""Plays a replay against the wall clock. Any thread may pause it or seek."""

import math
import time
from collections.abc import Callable

from sim_core.replay import Replay
from sim_core.sensors.frame import Frame

POLL = 0.02  # s
LONGEST_LEAD = 2.0  # simulated s


class Player:
    """It starts paused. One thread calls `play_on`, again and again."""

    def __init__(self, replay: Replay) -> None:
        self.replay, self.timestep, self.speed = replay, replay.sim.world.timestep, 1.0
        self.duration = replay.length * self.timestep  # s
        self.seconds = 0.0  # since the recording began
        self.is_held: Callable[[], bool] = lambda: False  # while it is, only a seek moves the time
        self._paused = True
        self._asked = self._answered = (0, 0)  # the number of a seek, and its position
        self._due = 0.0  # by the wall clock, of the present frame

    @property
    def paused(self) -> bool:
        return self._paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        if not paused and self.seconds == self.duration and not self.is_seeking:
            self.seek(0.0)
        self._paused = paused

    @property
    def is_seeking(self) -> bool:
        return self._asked != self._answered

    def seek(self, seconds: float) -> None:
        if math.isfinite(seconds):
            self._asked = self._asked[0] + 1, round(min(max(seconds, 0.0), self.duration) / self.timestep)

    def step(self) -> None:
        self._paused = True
        self.seek((self._asked[1] * self.timestep if self.is_seeking else self.seconds) + self.timestep)

    def play_on(self, show: Callable[[Frame], None], stopped: Callable[[], bool]) -> None:
        replay, now = self.replay, time.monotonic()
        if self.is_seeking:
            self._go_to(self._asked, show, stopped)
        elif self._paused or self.is_held():
            time.sleep(POLL)
        elif now < self._due:
            time.sleep(min(self._due - now, POLL))
        else:
            before = replay.position
            replay.advance()
            show(replay.frame())
            self._due = max(self._due, now - POLL) + (replay.position - before) * self.timestep / self.speed
            self.seconds = replay.position * self.timestep
            if replay.at_end and not self.is_seeking:
                self._paused = True

    def _go_to(self, asked: tuple[int, int], show: Callable[[Frame], None], stopped: Callable[[], bool]) -> None:
        """The last stretch is shown, so that each sensor has delivered by then. A newer seek breaks it off."""
        replay, goal = self.replay, asked[1]

        def goes_on() -> bool:
            return self._asked == asked and not stopped()

        periods = [1 / sensor.rate for robot in replay.sim.world.robots for sensor in robot.sensors if sensor.rays]
        replay.seek(goal - math.ceil(min(max(periods, default=0.0), LONGEST_LEAD) / self.timestep), goes_on)
        while goes_on():
            show(replay.frame())
            if replay.position >= goal:
                self.seconds, self._answered = replay.position * self.timestep, asked
                return
            replay.advance(goal)
