"""Least squares, and the covariance of what it finds. Points are rows of the parameters' coordinates."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats
from scipy.optimize import least_squares

from sim_core.description import DescriptionError
from sim_core.description.data import Floats
from sim_tools.calibration.problem import Problem
from sim_tools.calibration.weighting import Weighting, weighting_for

# Soil's cells make a run a little rough in its parameters, so slopes are taken over this share of a range.
DIFFERENCE = 0.02
WIDEST_DIFFERENCE = 0.2
MOST_ROUNDS = 5
MOST_TRIALS = 12  # in a round
NEAR = 0.25  # of a difference: within this, slopes are not taken again
SETTLED = 0.5  # standard deviations


@dataclass(frozen=True, eq=False)
class Fit:
    point: Floats
    weighting: Weighting
    slopes: Floats  # of the residuals, with a column for each parameter
    information: Floats  # the inverse of the covariance that independent residuals would give, with the priors
    covariance: Floats  # allowing for correlated ones
    blocks: int
    shortfall: float  # standard deviations that remained to the optimum, by one more step of Gauss and Newton

    @property
    def reach(self) -> float:
        """Standard deviations in half a 95% interval."""
        return float(stats.t.ppf(0.975, max(self.blocks - 1, 1)))

    @property
    def deviations(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


def _failed(problem: Problem, what: str) -> DescriptionError:
    return DescriptionError("\n  ".join([f"{what}. Narrow the bounds, or mend the world:", *problem.tally.lines()]))


def best_start(problem: Problem, count: int, seed: int) -> Floats:
    """The best of the priors' middle and a Latin hypercube over them."""
    middle, spreads = (np.array([getattr(each, name) for each in problem.parameters]) for name in ("middle", "spread"))
    shares = stats.qmc.LatinHypercube(len(middle), seed=seed).random(count)
    points = np.vstack([middle, np.clip(middle + 3.0 * spreads * (shares - 0.5), 0.01, 0.99)])
    volumes = [
        weighting_for(problem, errors, correlated=False).log_volume if np.isfinite(errors).all() else np.inf
        for errors in problem.errors(points)
    ]
    if min(volumes) == np.inf:
        raise _failed(problem, f"all {len(points)} of the first candidates failed")
    return np.asarray(points[np.argmin(volumes)])


def slopes_along(problem: Problem, point: Floats, offsets: Floats) -> Floats:
    """(parameters, points): of the errors, by central differences, or one-sided beside a bound or a failed run."""
    ends = np.clip(point + np.array([offsets, -offsets]), 0.0, 1.0)
    errors = problem.errors(ends.reshape(-1, len(point))).reshape(2, len(point), -1)
    failed = ~np.isfinite(errors).all(axis=2)
    ends[failed], errors[failed] = point, problem.errors(point[None])[0]
    if np.linalg.matrix_rank(ends[0] - ends[1]) < len(point):
        raise _failed(problem, "runs failed on both sides of a candidate")
    return np.asarray(np.linalg.solve(ends[0] - ends[1], errors[0] - errors[1]))


class _Descent:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.parameters = problem, problem.parameters
        self.spreads = np.array([parameter.spread for parameter in self.parameters])
        self._last: tuple[Floats, Floats] | None = None

    def errors(self, point: Floats) -> Floats:
        return np.asarray(self.problem.errors(point[None])[0])

    def scores(self, point: Floats) -> Floats:
        return np.array([parameter.score(share) for parameter, share in zip(self.parameters, point, strict=True)])

    def slopes(self, point: Floats) -> Floats:
        if self._last is None or np.abs(point - self._last[0]).max() > NEAR * DIFFERENCE:
            self._last = point.copy(), slopes_along(self.problem, point, DIFFERENCE * np.eye(len(point)))
        return self._last[1]

    def score_slopes(self, point: Floats) -> Floats:
        above, below = np.minimum(point + 1e-4, 1.0), np.maximum(point - 1e-4, 0.0)
        return np.diag((self.scores(above) - self.scores(below)) / (above - below))

    def information(self, slopes: Floats) -> Floats:
        return np.asarray(slopes.T @ slopes + np.diag(self.spreads**-2))

    def descend(self, start: Floats, weighting: Weighting) -> Floats:
        """Bounds pull a little towards the start, so that what the data leave open is not moved by roughness."""
        pull = np.array([parameter.is_flat for parameter in self.parameters]) / self.spreads
        result = least_squares(
            lambda point: np.r_[weighting(self.errors(point)), self.scores(point), pull * (point - start)],
            start,
            lambda point: np.vstack([weighting(self.slopes(point)).T, self.score_slopes(point), np.diag(pull)]),
            bounds=(0.0, 1.0),
            xtol=2e-4,
            ftol=0.1 / len(weighting.scales),  # the sum of squares is about the number of points
            max_nfev=MOST_TRIALS,
        )
        return np.asarray(result.x)


def _jackknife(problem: Problem, slopes: Floats, residuals: Floats, information: Floats) -> Floats:
    """The covariance of the fits with each block left out in turn, to first order. It is never the narrower."""
    count, plain = problem.blocks.max() + 1, np.linalg.inv(information)
    shifts = np.zeros((count, len(information)))
    for block in range(count):
        own = problem.blocks == block
        shifts[block] = np.linalg.solve(information - slopes[own].T @ slopes[own], slopes[own].T @ residuals[own])
    shifts -= shifts.mean(axis=0)
    ratios, axes = linalg.eigh(shifts.T @ shifts * (count - 1) / count, plain)
    return np.asarray(plain @ (axes * np.maximum(ratios, 1.0)) @ axes.T @ plain)


def fit_least_squares(problem: Problem, start: Floats) -> Fit:
    """The weights are estimated again after each descent, until the fit stays put."""
    descent, point = _Descent(problem), start
    for number in range(MOST_ROUNDS):
        weighting = weighting_for(problem, descent.errors(point), correlated=number > 0)
        point, before = descent.descend(point, weighting), point
        information = descent.information(weighting(descent.slopes(point)).T)
        if number and (point - before) @ information @ (point - before) < SETTLED**2:
            break
    # Along an axis that the data leave open, roughness would pass for information over a short difference.
    variances, axes = np.linalg.eigh(np.linalg.inv(information))
    offsets = (axes * np.clip(2.0 * np.sqrt(variances), DIFFERENCE, WIDEST_DIFFERENCE)).T
    weighting = weighting_for(problem, descent.errors(point))
    slopes, residuals = weighting(slopes_along(problem, point, offsets)).T, weighting(descent.errors(point))
    information = descent.information(slopes)
    gradient = slopes.T @ residuals + descent.score_slopes(point) @ descent.scores(point)
    free = ~(((point < NEAR * DIFFERENCE) & (gradient > 0.0)) | ((point > 1.0 - NEAR * DIFFERENCE) & (gradient < 0.0)))
    step = np.zeros_like(point)
    step[free] = -np.linalg.solve(information[np.ix_(free, free)], gradient[free])
    covariance = _jackknife(problem, slopes, residuals, information)
    shortfall = float(np.sqrt(step @ np.linalg.solve(covariance, step)))
    covariance += np.outer(step, step)
    return Fit(point, weighting, slopes, information, covariance, int(problem.blocks.max()) + 1, shortfall)
