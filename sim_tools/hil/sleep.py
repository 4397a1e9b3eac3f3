"""A compiled loop that only sleeps. Its lateness is the machine's own, which no simulation can better."""

import threading

from sim_core.jit.atomics import load_acquire, now, sleep_until
from sim_core.jit.stages import load_stages, stage
from sim_core.jit.structs import Struct, Table
from sim_core.realtime.loop import LATENESS_BINS, Statistics, lateness_bin
from sim_core.realtime.scheduling import Scheduling

LONGEST_PERIOD = 0.1  # s; how soon a request to stop is seen


class _Sleeper(Struct):
    """Times are in nanoseconds."""

    period: int
    stopping: int
    overruns: int
    worst_lateness: int
    ticks: Table[int]  # counted by their lateness


@stage
def _keep_sleeping(sleeper: _Sleeper) -> None:
    due = now()
    while not load_acquire(sleeper, "stopping"):
        due += sleeper.period
        while now() < due:
            sleep_until(due)
        lateness = now() - due
        sleeper.ticks[lateness_bin(lateness)] += 1
        sleeper.overruns += lateness > sleeper.period
        sleeper.worst_lateness = max(sleeper.worst_lateness, lateness)


class SleepLoop:
    """Runs on its own thread inside a `with` block, at a priority that must be permitted."""

    def __init__(self, period: float, priority: int | None = None) -> None:
        self._period, self._scheduling = min(period, LONGEST_PERIOD), Scheduling(priority)
        self._sleeper = _Sleeper(period=round(1e9 * self._period), ticks=Table(int, LATENESS_BINS))
        self._thread = threading.Thread(target=self._run, name="sleep-loop", daemon=True)
        load_stages()

    def __enter__(self) -> "SleepLoop":
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._sleeper.stopping = 1
        self._thread.join()

    @property
    def statistics(self) -> Statistics:
        sleeper, ticks = self._sleeper, self._sleeper.ticks.array.copy()
        steps, worst = int(ticks.sum()), 1e-9 * int(sleeper.worst_lateness)
        return Statistics(steps, steps * self._period, steps * self._period, int(sleeper.overruns), worst, 0, 0, ticks)

    def _run(self) -> None:
        with self._scheduling.applied():
            _keep_sleeping(self._sleeper)
