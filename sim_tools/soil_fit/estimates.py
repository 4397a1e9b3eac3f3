"""Standard errors for data whose points are alike within a trial, and independent only between trials."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
from scipy.special import stdtrit

from sim_core.description.data import Floats

Trial = TypeVar("Trial")

MOST_GROUPS = 40  # more trials than this are left out several at a time


@dataclass(frozen=True)
class Estimate:
    value: float
    basis: Literal["fitted", "held", "given", "measured", "assumed"] = "fitted"
    error: float | None = None  # standard; None if the data cannot tell
    interval: tuple[float, float] | None = None  # 95%

    @classmethod
    def of(cls, value: float, replicates: Floats | None, least: float = 0.0) -> "Estimate":
        """From the jackknife's replicates, with Student's t for their number."""
        if replicates is None:
            return cls(float(value))
        dof = len(replicates) - 1
        error = math.sqrt(dof * float(np.var(replicates)))
        reach = error * float(stdtrit(dof, 0.975))
        return cls(float(value), "fitted", error, (max(float(value) - reach, least), float(value) + reach))


def jackknife(trials: Sequence[Trial], fit: Callable[[list[Trial]], Floats | None]) -> list[Floats] | None:
    """For each constant, its fits with each trial left out in turn. None if some trial cannot be spared."""
    groups = min(len(trials), MOST_GROUPS)
    if groups < 2:
        return None
    fits = [fit([trial for index, trial in enumerate(trials) if index % groups != group]) for group in range(groups)]
    return None if any(each is None for each in fits) else list(np.array(fits).T)


def differ(values: Sequence[float] | Floats) -> bool:
    """Whether plate sizes or pressures are far enough apart to tell two constants from each other."""
    return bool(max(values) > 1.1 * min(values))
