"""The weighting of errors, and the search for the best valley of the misfit. Points are rows of coordinates."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.optimize import least_squares

from sim_core.description.data import Floats
from sim_tools.calibration.problem import Problem

MOST_CORRELATION = 0.98
POOLED = 5.0  # points: each file's scatter of a signal leans on that of all files as on so many of its own
LEAST_NOISE = 1e-6  # in SI, and
LEAST_SHARE = 1e-3  # of a signal's own spread: a log with no noise must not get an infinite weight
DIFFERENCE = 0.05  # of a range: soil's cells make a run rough in its parameters, so differences span this much
NEAR = 0.25  # of that: within it, the Jacobian is not taken again
MOST_TRIALS = 15  # in a descent
SCAN = np.linspace(0.05, 0.95, 7)  # of each range, in the search for other valleys
SURPRISE = 0.5  # of the rise in misfit that the Jacobian predicts
MOST_RIVALS = 2
AS_GOOD = 5.0  # of log-likelihood


@dataclass(frozen=True, eq=False)
class Weighting:
    """Turns errors into residuals that are about independent and of unit variance.

    Each signal's errors are taken for a first-order autoregression: r[i] = rho^k r[i - 1] + e[i], where k is the lag.
    A signal that drifts, as a position does, gets a rho near 1, and then counts by its changes.
    """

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

    def jacobian(self, point: Floats) -> Floats:
        if self._last is None or np.abs(point - self._last[0]).max() > NEAR * DIFFERENCE:
            self._last = point.copy(), self.problem.jacobian(point, DIFFERENCE * np.eye(len(point)), central=False)
        return self._last[1]

    def __call__(self, start: Floats) -> Floats:
        """Bounds pull a little towards the start, so that what the data leave open is not moved by roughness."""
        problem = self.problem
        weighting = weighting_for(problem, problem.errors_at(start), correlated=False)
        pull = np.array([parameter.is_flat for parameter in problem.parameters]) / problem.spreads
        result = least_squares(
            lambda point: np.r_[weighting(problem.errors_at(point)), problem.scores(point), pull * (point - start)],
            start,
            lambda point: np.vstack([weighting(self.jacobian(point)).T, problem.score_jacobian(point), np.diag(pull)]),
            bounds=(0.0, 1.0),
            xtol=1e-2,
            ftol=0.05,
            max_nfev=MOST_TRIALS,
        )
        return np.asarray(result.x)


def _other_valleys(descent: Descent, point: Floats) -> list[Floats]:
    """Each parameter crosses its range, while the rest make up for it to first order.

    A valley may lie where the misfit dips again, or is far below what the Jacobian predicts. Soil has such valleys: a
    bare wheel's grip rises with the friction angle only as far as its own friction allows.
    """
    problem, found = descent.problem, []
    weighting = weighting_for(problem, problem.errors_at(point), correlated=False)
    jacobian, least = weighting(descent.jacobian(point)).T, np.sum(weighting(problem.errors_at(point)) ** 2)
    information = jacobian.T @ jacobian + np.diag(problem.spreads**-2)
    for number in (number for number, parameter in enumerate(problem.parameters) if parameter.is_flat):
        shares = np.sort(np.r_[point[number], SCAN[np.abs(SCAN - point[number]) > DIFFERENCE]])
        points, rest = np.tile(point, (len(shares), 1)), np.arange(len(point)) != number
        points[:, number] = shares
        residuals = weighting(problem.errors(points))
        moves = -residuals @ jacobian[:, rest] @ np.linalg.inv(information[np.ix_(rest, rest)])
        points[:, rest] = np.clip(point[rest] + moves, 0.01, 0.99)
        residuals += (points - point)[:, rest] @ jacobian[:, rest].T
        rises = np.nan_to_num((residuals**2).sum(axis=1) - least, nan=np.inf)
        predicted = (shares - point[number]) ** 2 / np.linalg.inv(information)[number, number]
        beside = np.minimum(np.r_[np.inf, rises[:-1]], np.r_[rises[1:], np.inf])
        dips = np.isfinite(beside) & (rises + 2.0 * AS_GOOD < beside)
        hopeful = dips | ((rises + 2.0 * AS_GOOD < SURPRISE * predicted) & (rises < least))
        for side in (shares < point[number], shares > point[number]):
            if (rows := np.flatnonzero(hopeful & side)).size:
                found.append((rises[rows].min(), points[rows[rises[rows].argmin()]]))
    starts = [start for _, start in sorted(found, key=lambda each: each[0])[:MOST_RIVALS]]
    return [start for start in starts if np.isfinite(problem.errors_at(start)).all()]


def rough_optima(problem: Problem, start: Floats) -> list[Floats]:
    descent = Descent(problem)
    first = descent(start)
    return [first, *map(descent, _other_valleys(descent, first))]
