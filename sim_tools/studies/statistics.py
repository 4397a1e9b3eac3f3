"""Estimates with their confidence intervals. A run with no value is NaN, and is left out."""

import math
import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from sim_tools.common.extras import needing

from .design import sobol_block, sobol_problem
from .results import Header

Floats = NDArray[np.float64]
RESAMPLES = 500
FEWEST_SAMPLES = 4  # for Sobol indices


class Estimate(NamedTuple):
    value: float = math.nan
    low: float = math.nan
    high: float = math.nan


class Indices(NamedTuple):
    samples: int  # those whose runs all have a value
    first: list[Estimate]  # by parameter; none if the output does not vary, or has too few samples
    total: list[Estimate]
    pairs: dict[tuple[int, int], Estimate]


def known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _share(count: int, total: int, confidence: float) -> Estimate:
    """Clopper and Pearson's interval, which holds for few runs and at 0 or 1."""
    if not total:
        return Estimate()
    return Estimate(count / total, *map(float, stats.binomtest(count, total).proportion_ci(confidence, "exact")))


def probability(values: Floats, confidence: float) -> Estimate:
    return _share(int(np.nansum(values)), len(known(values)), confidence)


def probability_at_worst(values: Floats, confidence: float) -> Estimate:
    """From its lower end if every run with no value were a no, to its upper end if every one were a yes."""
    yes, unknown = int(np.nansum(values)), int(np.isnan(values).sum())
    return Estimate(
        math.nan, *(_share(yes + more, len(values), confidence)[end] for more, end in ((0, 1), (unknown, 2)))
    )


def mean(values: Floats, confidence: float) -> Estimate:
    """With Student's interval."""
    if len(values := known(values)) < 2:
        return Estimate(*values.tolist())
    half = stats.t.ppf(0.5 + confidence / 2, len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(float(values.mean()), float(values.mean() - half), float(values.mean() + half))


def quantile(values: Floats, share: float, confidence: float) -> Estimate:
    """The interval lies between two of the sorted values, whatever their distribution. With too few, an end is open."""
    if not len(values := np.sort(known(values))):
        return Estimate()
    low, high = map(int, stats.binom.interval(confidence, len(values), share))
    padded = np.concatenate([[-math.inf], values, [math.inf]])
    return Estimate(float(np.quantile(values, share)), float(padded[low]), float(padded[high + 1]))


def independent(header: Header) -> NDArray[np.bool_]:
    """By run. Most of a Sobol study's runs share all but one parameter with another, and would narrow an interval."""
    if header.method != "sobol":
        return np.ones(header.runs, bool)
    block = sobol_block(len(header.parameters), header.second_order)
    return np.isin(np.arange(header.runs) % block, (0, block - 1))


def sobol_indices(values: Floats, header: Header) -> Indices:
    """A sample is left out whole if one of its runs has no value. The intervals are SALib's, by the bootstrap."""
    with needing("studies"):
        from SALib.analyze.sobol import analyze
    count = len(header.parameters)
    blocks = values.reshape(-1, sobol_block(count, header.second_order))
    blocks = blocks[~np.isnan(blocks).any(axis=1)]
    if len(blocks) < FEWEST_SAMPLES or np.ptp(blocks[:, [0, -1]]) <= 1e-12 * np.abs(blocks).max():
        return Indices(len(blocks), [], [], {})
    resamples = min(RESAMPLES, 20_000_000 // len(blocks))  # SALib holds them all at once
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a resample that happens to be constant
        found = analyze(sobol_problem(count), blocks.ravel(), header.second_order, resamples, header.confidence, seed=1)

    def estimate(kind: str, *place: int) -> Estimate:
        value, half = float(found[kind][place]), float(found[f"{kind}_conf"][place])
        return Estimate(value, value - half, value + half)

    pairs = [(one, other) for other in range(count) for one in range(other) if header.second_order]
    first, total = ([estimate(kind, index) for index in range(count)] for kind in ("S1", "ST"))
    return Indices(len(blocks), first, total, {pair: estimate("S2", *pair) for pair in pairs})
