"""The search for the best valley of the misfit. Points are rows of the parameters' coordinates."""

import numpy as np
from scipy import stats
from scipy.optimize import least_squares

from sim_core.description.data import Floats
from sim_tools.calibration.problem import Problem
from sim_tools.calibration.weighting import misfit, weighting_for

DIFFERENCE = 0.05  # of a range: soil's cells make a run rough in its parameters, so slopes are taken over this much
NEAR = 0.25  # of that: within it, slopes are not taken again
MOST_TRIALS = 15  # in a descent
SCAN = np.linspace(0.05, 0.95, 7)  # of each range, in the search for other valleys
SURPRISE = 0.5  # of the rise in misfit that the slopes foretell
MOST_RIVALS = 2
AS_GOOD = 5.0  # of log-likelihood


def best_start(problem: Problem, count: int, seed: int) -> Floats:
    """The best of the priors' middle and a Latin hypercube over them."""
    middle, spreads = np.array([parameter.middle for parameter in problem.parameters]), problem.spreads
    shares = stats.qmc.LatinHypercube(len(middle), seed=seed).random(count)
    points = np.vstack([middle, np.clip(middle + 3.0 * spreads * (shares - 0.5), 0.01, 0.99)])
    misfits = [misfit(problem, errors, correlated=False) for errors in problem.errors(points)]
    if min(misfits) == np.inf:
        raise problem.failure(f"all {len(points)} of the first candidates failed")
    return np.asarray(points[np.argmin(misfits)])


class Descent:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._last: tuple[Floats, Floats] | None = None

    def slopes(self, point: Floats) -> Floats:
        if self._last is None or np.abs(point - self._last[0]).max() > NEAR * DIFFERENCE:
            self._last = point.copy(), self.problem.slopes(point, DIFFERENCE * np.eye(len(point)), central=False)
        return self._last[1]

    def __call__(self, start: Floats) -> Floats:
        """Bounds pull a little towards the start, so that what the data leave open is not moved by roughness."""
        problem = self.problem
        weighting = weighting_for(problem, problem.errors_at(start), correlated=False)
        pull = np.array([parameter.is_flat for parameter in problem.parameters]) / problem.spreads
        result = least_squares(
            lambda point: np.r_[weighting(problem.errors_at(point)), problem.scores(point), pull * (point - start)],
            start,
            lambda point: np.vstack([weighting(self.slopes(point)).T, problem.score_slopes(point), np.diag(pull)]),
            bounds=(0.0, 1.0),
            xtol=1e-2,
            ftol=0.05,
            max_nfev=MOST_TRIALS,
        )
        return np.asarray(result.x)


def _other_valleys(descent: Descent, point: Floats) -> list[Floats]:
    """Each parameter crosses its range, while the rest make up for it to first order.

    A valley may lie where the misfit dips again, or is far below what the slopes foretell. Soil has such valleys: a
    bare wheel's grip rises with the friction angle only as far as its own friction allows.
    """
    problem, found = descent.problem, []
    weighting = weighting_for(problem, problem.errors_at(point), correlated=False)
    slopes, least = weighting(descent.slopes(point)).T, np.sum(weighting(problem.errors_at(point)) ** 2)
    information = slopes.T @ slopes + np.diag(problem.spreads**-2)
    for number in (number for number, parameter in enumerate(problem.parameters) if parameter.is_flat):
        shares = np.sort(np.r_[point[number], SCAN[np.abs(SCAN - point[number]) > DIFFERENCE]])
        points, rest = np.tile(point, (len(shares), 1)), np.arange(len(point)) != number
        points[:, number] = shares
        residuals = weighting(problem.errors(points))
        moves = -residuals @ slopes[:, rest] @ np.linalg.inv(information[np.ix_(rest, rest)])
        points[:, rest] = np.clip(point[rest] + moves, 0.01, 0.99)
        residuals += (points - point)[:, rest] @ slopes[:, rest].T
        rises = np.nan_to_num((residuals**2).sum(axis=1) - least, nan=np.inf)
        foretold = (shares - point[number]) ** 2 / np.linalg.inv(information)[number, number]
        beside = np.minimum(np.r_[np.inf, rises[:-1]], np.r_[rises[1:], np.inf])
        dips = np.isfinite(beside) & (rises + 2.0 * AS_GOOD < beside)
        hopeful = dips | ((rises + 2.0 * AS_GOOD < SURPRISE * foretold) & (rises < least))
        for side in (shares < point[number], shares > point[number]):
            if (rows := np.flatnonzero(hopeful & side)).size:
                found.append((rises[rows].min(), points[rows[rises[rows].argmin()]]))
    starts = [start for _, start in sorted(found, key=lambda each: each[0])[:MOST_RIVALS]]
    return [start for start in starts if np.isfinite(problem.errors_at(start)).all()]


def rough_optima(problem: Problem, start: Floats) -> list[Floats]:
    descent = Descent(problem)
    first = descent(start)
    return [first, *map(descent, _other_valleys(descent, first))]
