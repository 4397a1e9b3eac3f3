"""How well the paced loop has kept time."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sim_core.jit.kernel import inline

BINS_PER_OCTAVE = 16  # so a quantile is within 4.4%
LATENESS_BINS = 32 * BINS_PER_OCTAVE  # from a microsecond to an hour


@inline
def lateness_bin(nanoseconds: int) -> int:
    return min(int(BINS_PER_OCTAVE * math.log2(1.0 + 1e-3 * max(nanoseconds, 0))), LATENESS_BINS - 1)


def _upper_edge(number: int) -> float:
    return 1e-6 * (2.0 ** ((number + 1) / BINS_PER_OCTAVE) - 1.0)


@dataclass(frozen=True, eq=False)
class Statistics:
    """Since the start. `later - earlier` gives those of the time between."""

    steps: int
    simulated_time: float  # s
    wall_time: float  # s, pauses left out
    overruns: int  # ticks that began a whole tick late, or followed one that ended after they were due
    worst_lateness: float  # s, of a tick's start
    drift: float  # s that the simulation has fallen behind the wall clock
    lost_frames: int
    ticks: NDArray[np.int64]  # counted by their lateness

    @property
    def real_time_factor(self) -> float:
        return self.simulated_time / self.wall_time if self.wall_time > 0.0 else 0.0

    def lateness(self, quantile: float) -> float:
        """The seconds by which this share of the ticks, at least, were no later."""
        counts = np.cumsum(self.ticks)
        number = int(np.searchsorted(counts, max(quantile * counts[-1], 1)))
        return min(_upper_edge(number), self.worst_lateness) if counts[-1] else 0.0

    def __sub__(self, earlier: "Statistics") -> "Statistics":
        changes = {name: value - getattr(earlier, name) for name, value in vars(self).items()}
        highest = int(np.flatnonzero(changes["ticks"]).max(initial=-1))
        return replace(Statistics(**changes), worst_lateness=min(_upper_edge(highest), self.worst_lateness))
