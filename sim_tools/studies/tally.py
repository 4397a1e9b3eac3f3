"""Statistics of a quantity over the time of one run."""

import math
from collections.abc import Sequence

Value = bool | float | None


class Tally:
    """Takes one value at a time, or several, such as those of all wheels: extremes are then of any, the rest of all."""

    def __init__(self) -> None:
        self._last: tuple[float, float, float] | None = None  # time, mean and mean square
        self._final: Value = None
        self._least, self._most = math.inf, -math.inf
        self._seconds = self._sum = self._squares = 0.0

    def add(self, time: float, values: Sequence[float], counts: bool) -> None:
        """A value that does not count can still be the final one."""
        mean = math.fsum(values) / len(values)
        self._final = values[0] if len(values) == 1 else mean
        if not counts:
            return
        self._least, self._most = min(self._least, *values), max(self._most, *values)
        square = math.fsum(value * value for value in values) / len(values)
        if self._last:
            interval = time - self._last[0]
            self._seconds += interval
            self._sum += interval * (mean + self._last[1]) / 2
            self._squares += interval * (square + self._last[2]) / 2
        self._last = time, mean, square

    def result(self, statistic: str) -> Value:
        if statistic == "final":
            return self._final
        if self._last is None:
            return None
        mean, square = (self._sum / self._seconds, self._squares / self._seconds) if self._seconds else self._last[1:]
        extremes = {"min": self._least, "max": self._most, "peak": max(abs(self._least), abs(self._most))}
        return {"mean": mean, "rms": math.sqrt(square), **extremes}[statistic]
