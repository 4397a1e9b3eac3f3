"""One topic's samples, put in order of their stamps."""

import bisect
import math

import numpy as np
from numpy.typing import ArrayLike

from sim_core.description.data import Floats

LONGEST_GAP = 0.5  # s between two samples that are still joined by a line
JUMP = 1.0  # s; a stamp this far from the newest is a stray, or the first of another time
STRAYS = 3  # that agree with each other and come in a row prove the other time
MOST_SAMPLES = 20_000
LARGEST = 1e9  # of any value that could be a measurement
ACROSS = np.linspace(-0.4, 0.4, 5)  # of a span: where it is sampled


class Stream:
    """Rows of numbers, in which NaN is no value. `jumps` counts the times that it began again."""

    def __init__(self, width: int) -> None:
        self.width, self.jumps = width, 0
        self._times: list[float] = []
        self._rows: list[Floats] = []
        self._strays: list[tuple[float, Floats]] = []

    @property
    def newest(self) -> float:
        return self._times[-1] if self._times else -math.inf

    @property
    def oldest(self) -> float:
        return self._times[0] if self._times else math.inf

    def add(self, time: float, values: ArrayLike) -> None:
        row = np.where(np.abs(values) < LARGEST, values, np.nan)
        if not math.isfinite(time) or np.isnan(row).all():
            return
        if self._times and abs(time - self.newest) > JUMP:
            self._strays = [*(stray for stray in self._strays if abs(stray[0] - time) <= JUMP), (time, row)]
            if len(self._strays) >= STRAYS:
                self._times, self._rows = map(list, zip(*sorted(self._strays, key=lambda s: s[0]), strict=True))
                self._strays, self.jumps = [], self.jumps + 1
            return
        self._strays = []
        place = bisect.bisect(self._times, time)
        self._times.insert(place, time)
        self._rows.insert(place, row)
        if len(self._times) > MOST_SAMPLES:
            del self._times[: MOST_SAMPLES // 2], self._rows[: MOST_SAMPLES // 2]

    def around(self, time: float) -> tuple[Floats, Floats]:
        """The stamps and rows that could be joined to that time."""
        first, end = (bisect.bisect(self._times, time + side * LONGEST_GAP) for side in (-1, 1))
        return np.array(self._times[first:end]), np.array(self._rows[first:end]).reshape(-1, self.width)

    def forget(self, time: float) -> None:
        """All that `around` needs for no time from this one on."""
        count = min(bisect.bisect(self._times, time - JUMP), len(self._times) - 1)
        del self._times[:count], self._rows[:count]


def mean_around(times: Floats, rows: Floats, middle: float, span: float) -> Floats:
    """Each column's mean over a span, or NaN if it has a gap there."""
    points, means = middle + span * ACROSS, np.full(rows.shape[1], np.nan)
    for column, values in enumerate(rows.T):
        known = ~np.isnan(values)
        own = times[known]
        after = np.searchsorted(own, points)
        if after[0] > 0 and after[-1] < len(own) and (own[after] - own[after - 1]).max() <= LONGEST_GAP:
            means[column] = np.interp(points, own, values[known]).mean()
    return means
