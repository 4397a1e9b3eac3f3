"""Turns errors into residuals that are about independent and of unit variance.

Each signal's errors are taken for a first-order autoregression: r[i] = rho^k r[i - 1] + e[i], where k is the lag.
A signal that drifts, as a position does, gets a rho near 1, and then counts by its changes.
"""

from dataclasses import dataclass

import numpy as np

from sim_core.description.data import Floats
from sim_tools.calibration.problem import Problem

MOST_CORRELATION = 0.98
POOLED = 5.0  # points: each file's scatter of a signal leans on that of all files as on so many of its own
LEAST_NOISE = 1e-6  # in SI, and
LEAST_SHARE = 1e-3  # of a signal's own spread: a log with no noise must not get an infinite weight


@dataclass(frozen=True, eq=False)
class Weighting:
    carried: Floats  # rho^k, for each point
    scales: Floats
    by_signal: dict[str, tuple[float, float]]  # the standard deviation of a point, and rho

    def __call__(self, errors: Floats) -> Floats:
        """Along the last axis."""
        return np.asarray((errors - self.carried * np.roll(errors, 1, axis=-1)) * self.scales)


def weighting_for(problem: Problem, errors: Floats, *, correlated: bool = True) -> Weighting:
    """No signal is trusted beyond its stated noise, nor beyond how closely the model follows it."""
    carried, scales, by_signal = np.zeros_like(errors), np.zeros_like(errors), {}
    before = np.roll(errors, 1)
    for signal in dict.fromkeys(problem.signals.tolist()):
        own = problem.signals == signal
        linked, rho = own & (problem.lags == 1.0), 0.0
        now, then = (each[linked] * problem.weights[linked] for each in (errors, before))
        if correlated and linked.sum() > 2 and (power := now @ now + then @ then) > 0.0:
            rho = float(np.clip(2.0 * now @ then / power, 0.0, MOST_CORRELATION))  # Burg's estimate; a bias counts too
        carried[own] = rho ** problem.lags[own]
        fresh = problem.weights[own] / np.sqrt(1.0 - carried[own] ** 2)
        squares, channels = ((errors - carried * before)[own] * fresh) ** 2, problem.numbers[own]
        sums, counts = np.bincount(channels, squares)[channels], np.bincount(channels)[channels]
        deviations = np.sqrt((sums + POOLED * squares.mean()) / (counts + POOLED))
        least = max(LEAST_SHARE * float(problem.measured[own].std()), LEAST_NOISE)
        scales[own] = fresh / np.maximum(problem.noise[own], np.maximum(deviations, least))
        by_signal[signal] = float(np.sqrt(squares.mean())), rho
    return Weighting(carried, scales, by_signal)


def misfit(problem: Problem, errors: Floats, *, correlated: bool = True) -> float:
    """Minus the log-likelihood, under the weights that suit these errors; infinite if their run failed."""
    if not np.isfinite(errors).all():
        return np.inf
    weighting = weighting_for(problem, errors, correlated=correlated)
    return float(0.5 * np.sum(weighting(errors) ** 2) - np.log(weighting.scales).sum())
