"""The keys for a range or a distribution, such as `[0.2, 0.8]` or `{normal: [30, 2], within: [25, 35]}`."""

import math
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator, Field, model_validator

from sim_core.description.errors import Place
from sim_core.description.schema.fields import Section, WrongKeyError, count
from sim_core.description.schema.validation import validate

KINDS = ("uniform", "log_uniform", "normal", "log_normal", "triangular", "integers")
EDGE = 1e-12  # a quantile of 0 or 1 is infinite, or outside a discrete distribution


def _widening(pair: tuple[float, float]) -> tuple[float, float]:
    if not pair[0] < pair[1]:
        raise ValueError(f"[{pair[0]:g}, {pair[1]:g}] must give a lower number, then a higher one")
    return pair


Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Positive = Annotated[float, Field(gt=0, le=1e15)]
Range = Annotated[tuple[Number, ...], count(2), AfterValidator(_widening)]


class Distribution(Section):
    """Use it as a field's type, or through `read_distribution`. A bare `[low, high]` is uniform."""

    uniform: Range | None = Field(default=None, description="[low, high]")
    log_uniform: Annotated[tuple[Positive, ...], count(2), AfterValidator(_widening)] | None = Field(
        default=None, description="[low, high]"
    )
    normal: Annotated[tuple[Number, ...], count(2)] | None = Field(
        default=None, description="[mean, standard deviation]"
    )
    log_normal: Annotated[tuple[Positive, ...], count(2)] | None = Field(
        default=None, description="[median, the factor of one deviation]"
    )
    triangular: Annotated[tuple[Number, ...], count(3)] | None = Field(
        default=None, description="[least, likeliest, most]"
    )
    integers: (
        Annotated[tuple[Annotated[int, Field(ge=-(2**53), le=2**53)], ...], count(2), AfterValidator(_widening)] | None
    ) = Field(default=None, description="[low, high], with both ends included.")
    within: Range | None = Field(default=None, description="Cuts the tails off a normal or a log-normal.")

    @model_validator(mode="before")
    @classmethod
    def bare_range(cls, given: Any) -> Any:
        if isinstance(given, dict | cls):
            return given
        if isinstance(given, list | tuple | np.ndarray) and len(given) == 2:
            return {"uniform": list(given)}
        raise ValueError("must be a range, [low, high], or a distribution, such as {normal: [mean, deviation]}")

    @model_validator(mode="after")
    def proper(self) -> "Distribution":
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"needs exactly one of {', '.join(KINDS)}")
        if self.normal and not self.normal[1] > 0:
            raise WrongKeyError("normal", f"is [mean, deviation], and {self.normal[1]:g} is not a deviation above 0")
        if self.log_normal and not 1 < self.log_normal[1] <= 1e6:
            problem = (
                f"is [median, factor], and the factor must be above 1 and at most 1e6; found {self.log_normal[1]:g}"
            )
            raise WrongKeyError("log_normal", problem)
        if self.triangular and (list(self.triangular) != sorted(self.triangular) or len(set(self.triangular)) == 1):
            raise WrongKeyError("triangular", "is [least, likeliest, most], in that order and not all alike")
        if self.within and not (self.normal or self.log_normal):
            raise WrongKeyError("within", "is for normal and log_normal, which have no ends of their own")
        if self.within and self.log_normal and self.within[0] <= 0:
            raise WrongKeyError("within", f"must start above 0 for a log_normal; found {self.within[0]:g}")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def logarithmic(self) -> bool:
        """Whether ratios matter, and not differences."""
        return self.kind.startswith("log_")

    @property
    def bounds(self) -> tuple[float, float]:
        """The least and the most that can be drawn; infinite for a tail."""
        if self.normal or self.log_normal:
            numbers = self.within or (0.0 if self.log_normal else -math.inf, math.inf)
        else:
            numbers = getattr(self, self.kind)
        return numbers[0], numbers[-1]

    @cached_property
    def _scaled(self) -> Any:
        """The scipy.stats distribution of the value or, if that is logarithmic, of its logarithm."""
        from scipy import stats

        with np.errstate(divide="ignore"):
            numbers, (low, high) = (
                np.log(part) if self.logarithmic else part for part in (getattr(self, self.kind), self.bounds)
            )
        if self.normal or self.log_normal:
            mean, deviation = numbers
            return stats.truncnorm((low - mean) / deviation, (high - mean) / deviation, mean, deviation)
        if self.triangular:
            return stats.triang((numbers[1] - low) / (high - low), low, high - low)
        return stats.randint(low, high + 1) if self.integers else stats.uniform(low, high - low)

    def quantile(self, shares: ArrayLike) -> NDArray[Any]:
        """The values below which those shares, from 0 to 1, lie. They are whole for `integers`."""
        inner = np.clip(shares, EDGE, 1 - EDGE)
        if self.uniform or self.log_uniform:  # scipy takes ten times as long
            low, high = np.log(self.bounds) if self.logarithmic else self.bounds
            values = inner * (high - low) + low
        else:
            values = self._scaled.ppf(inner)
        values = np.clip(np.exp(values) if self.logarithmic else values, *self.bounds)
        return values.astype(np.int64) if self.integers else values

    def log_density(self, values: ArrayLike) -> NDArray[np.float64]:
        """Minus infinity outside the bounds."""
        if not self.logarithmic:
            return np.asarray((self._scaled.logpmf if self.integers else self._scaled.logpdf)(values))
        logarithms = np.log(np.maximum(values, np.finfo(float).tiny))
        return np.where(np.greater(values, 0), self._scaled.logpdf(logarithms) - logarithms, -np.inf)

    def __str__(self) -> str:
        def listed(numbers: tuple[float, ...]) -> str:
            return f"[{', '.join(f'{number:g}' for number in numbers)}]"

        return f"{self.kind} {listed(getattr(self, self.kind))}" + (
            f" within {listed(self.within)}" if self.within else ""
        )


def read_distribution(given: Any, place: Place) -> Distribution:
    """From a file's content or from Python's own lists and dicts. A fault is a DescriptionError at that place."""
    return validate(Distribution, given, place)
