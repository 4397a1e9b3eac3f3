"""What is fitted. The numerics see each parameter as a coordinate that runs from 0 to 1 between its bounds."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from sim_core.description.data import Floats
from sim_tools.common.distributions import Distribution

SCORES = np.linspace(-4.0, 4.0, 161)  # in standard deviations; a prior's tails are cut off beyond these
WIDE = 10.0  # a range of this ratio or more is searched in logarithms


class Parameter:
    def __init__(self, name: str, prior: Distribution) -> None:
        self.name, self.prior = name, prior
        self.is_flat = prior.kind in ("uniform", "log_uniform")  # least squares then has only the bounds to go by
        quantiles = prior.quantile(norm.cdf(SCORES))
        self.low, self.high = prior.bounds if self.is_flat else (float(quantiles[0]), float(quantiles[-1]))
        self.is_logarithmic = prior.logarithmic or (self.low > 0.0 and self.high >= WIDE * self.low)
        self._quantiles = self.coordinate(quantiles)
        below, middle, above = (float(np.interp(score, SCORES, self._quantiles)) for score in (-1.0, 0.0, 1.0))
        self.middle = 0.5 if self.is_flat else middle
        self.spread: float = 12.0**-0.5 if self.is_flat else 0.5 * (above - below)

    def value(self, coordinate: ArrayLike) -> Floats:
        share, low, high = np.asarray(coordinate), self.low, self.high
        return np.clip(low * (high / low) ** share if self.is_logarithmic else low + (high - low) * share, low, high)

    def coordinate(self, value: ArrayLike) -> Floats:
        if self.is_logarithmic:
            return np.asarray(np.log(np.divide(value, self.low)) / np.log(self.high / self.low))
        return np.asarray(np.subtract(value, self.low) / (self.high - self.low))

    def score(self, coordinate: float) -> float:
        """The prior's residual: how many standard deviations a normal one would lie from its middle."""
        return 0.0 if self.is_flat else float(np.interp(coordinate, self._quantiles, SCORES))

    def log_density(self, coordinates: Floats) -> Floats:
        """The prior's, of the coordinate, but for a constant."""
        values = self.value(coordinates)
        return np.asarray(self.prior.log_density(values) + (np.log(values) if self.is_logarithmic else 0.0))
