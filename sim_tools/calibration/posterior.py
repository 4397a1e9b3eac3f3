"""The posterior, by MCMC on an emulator of the residuals, which is checked against true runs.

A chain needs some 100,000 evaluations, and true runs can give a few hundred.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from sim_core.description.data import Floats
from sim_tools.calibration.fitting import Fit
from sim_tools.calibration.problem import Problem

WIDENING = 1.5  # of the first true runs' scatter, over the posterior's as the fit predicts it
RUNS_PER_TERM = 2.0
CHECKS = 10  # true runs, at draws from the posterior
MOST_ROUNDS = 3
FAITHFUL = 0.5  # standard deviations by which the emulator's error may move a fit
TAILS = 4.0  # standard deviations beyond those of a usual draw, out to which the emulator is used
STEPS = 1000  # of each walker, and twice as many again until the chain is long enough
MOST_STEPS = 16_000
LONG_ENOUGH = 50.0  # autocorrelation times, as emcee advises
MOST_SAMPLES = 4000


@dataclass(frozen=True, eq=False)
class Posterior:
    points: Floats
    true_runs: int  # candidates that the emulator was made from
    shift: float  # standard deviations by which its error, at new true runs, would move a fit; the RMS of the worst
    tempering: float  # what the log-likelihood was divided by
    lengths: float  # of the chain, in autocorrelation times

    @property
    def centre(self) -> Floats:
        """The medians. On a curved ridge they lie off it, so those of the tenth of the draws nearest to them count."""
        offsets = self.points - np.median(self.points, axis=0)
        distances = ((offsets / self.points.std(axis=0)) ** 2).sum(axis=1)
        return np.asarray(np.median(self.points[np.argsort(distances)[: len(distances) // 10]], axis=0))


class Emulator:
    """Each residual as a quadratic in the coordinates."""

    def __init__(self, fit: Fit, spread: Floats, points: Floats, residuals: Floats) -> None:
        self._centre, self._whiten = fit.point, np.linalg.inv(np.linalg.cholesky(spread)).T
        self._pairs = np.array(list(combinations_with_replacement(range(len(fit.point) + 1), 2))).T
        self._coefficients = np.linalg.lstsq(self._terms(points), residuals, rcond=None)[0]
        self._gram = self._coefficients @ self._coefficients.T
        self._radius = max(float(self._distances(points).max()), len(fit.point) ** 0.5 + TAILS)

    def _distances(self, points: Floats) -> Floats:
        return np.asarray(np.linalg.norm((points - self._centre) @ self._whiten, axis=1))

    def _terms(self, points: Floats) -> Floats:
        linear = np.column_stack([np.ones(len(points)), (points - self._centre) @ self._whiten])
        return np.asarray(linear[:, self._pairs[0]] * linear[:, self._pairs[1]])

    def residuals(self, points: Floats) -> Floats:
        return np.asarray(self._terms(points) @ self._coefficients)

    def misfit(self, points: Floats) -> Floats:
        """The sum of squares, or infinity far from the fit."""
        terms = self._terms(points)
        return np.where(self._distances(points) > self._radius, np.inf, ((terms @ self._gram) * terms).sum(axis=1))


def _scattered(fit: Fit, spread: Floats, count: int, random: np.random.Generator) -> Floats:
    """Draws about the fit, with that covariance, that lie within the bounds."""
    draws = random.multivariate_normal(fit.point, spread, 1000 * count)
    outside = ((draws <= 0.0) | (draws >= 1.0)).any(axis=1)
    return np.clip(draws[np.argsort(outside, kind="stable")[:count]], 1e-6, 1.0 - 1e-6)


def _sample(
    problem: Problem, fit: Fit, emulator: Emulator, tempering: float, random: np.random.Generator
) -> tuple[Floats, float]:
    import emcee  # an extra, which least squares does without

    grid = np.linspace(0.0, 1.0, 1001)
    priors = [parameter.log_density(grid) for parameter in problem.parameters]

    def log_posterior(points: Floats) -> Floats:
        prior = sum(
            np.interp(shares, grid, each, -np.inf, -np.inf) for shares, each in zip(points.T, priors, strict=True)
        )
        return np.asarray(prior - 0.5 * emulator.misfit(points) / tempering)

    size = len(fit.point)
    walkers = max(32, 4 * size)
    sampler = emcee.EnsembleSampler(walkers, size, log_posterior, vectorize=True, moves=emcee.moves.DEMove())
    seeded = np.random.RandomState(random.integers(2**32)).get_state()
    state, lengths = (
        emcee.State(
            _scattered(fit, 0.1 * tempering * np.linalg.inv(fit.information), walkers, random), random_state=seeded
        ),
        0.0,
    )
    while lengths < LONG_ENOUGH and sampler.iteration < MOST_STEPS:
        state = sampler.run_mcmc(state, sampler.iteration or STEPS, skip_initial_state_check=True)
        chain = sampler.get_chain(discard=sampler.iteration // 5)
        lengths = len(chain) / float(emcee.autocorr.integrated_time(chain, tol=0).max())
    points = chain.reshape(-1, size)
    return points[random.choice(len(points), MOST_SAMPLES, replace=False)], lengths


def sample_posterior(problem: Problem, fit: Fit, seed: int) -> Posterior:
    """The likelihood is tempered until no parameter's interval is narrower than the jackknife's."""
    random, plain, size = np.random.default_rng(seed), np.linalg.inv(fit.information), len(fit.point)
    tempering = float((np.diag(fit.covariance) / np.diag(plain)).max()) * (fit.reach / 1.96) ** 2
    terms = (size + 1) * (size + 2) // 2
    points = np.vstack(
        [fit.point, _scattered(fit, WIDENING**2 * tempering * plain, round(RUNS_PER_TERM * terms), random)]
    )
    for number in range(1, MOST_ROUNDS + 1):
        residuals = fit.weighting(problem.errors(points))
        sound = np.isfinite(residuals).all(axis=1)
        if sound.sum() <= terms:
            raise problem.failure("too many runs failed near the fit for an emulator to be made")
        emulator = Emulator(fit, tempering * plain, points[sound], residuals[sound])
        samples, lengths = _sample(problem, fit, emulator, tempering, random)
        misses = fit.weighting(problem.errors(samples[:CHECKS])) - emulator.residuals(samples[:CHECKS])
        shifts = misses[np.isfinite(misses).all(axis=1)] @ fit.response.T / samples.std(axis=0)
        shift = float(np.sqrt(np.mean(shifts**2, axis=0)).max()) if len(shifts) else np.inf
        if shift < FAITHFUL or number == MOST_ROUNDS:
            break
        points = np.vstack([points, samples[: CHECKS + terms]])
    return Posterior(samples, int(sound.sum()), shift, tempering, lengths)
