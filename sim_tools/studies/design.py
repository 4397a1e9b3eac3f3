"""What a study varies, and its design: one row for each run, with a code for each parameter."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description.errors import Place, some, suggest
from sim_core.description.schema.validation import validate
from sim_tools.common.distributions import Distribution, read_distribution
from sim_tools.common.extras import needing

from .schema import MOST_CELLS, MOST_RUNS, Method, ParameterKeys, StudyKeys

Label = int | float | str  # a value as the table shows it


def label_of(value: Any) -> Label:
    """The YAML reader leaves every scalar as text."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(str(label_of(part)) for part in value)}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {label_of(part)}" for key, part in value.items()) + "}"
    if not isinstance(value, str):
        return "null" if value is None else value
    with suppress(ValueError):
        return int(value)
    with suppress(ValueError):
        return float(value) if math.isfinite(float(value)) else value
    return value


def has_words(value: Any) -> bool:
    if isinstance(value, list | dict):
        return any(map(has_words, value.values() if isinstance(value, dict) else value))
    return isinstance(label_of(value), str)


@dataclass(frozen=True)
class Parameter:
    """A design holds a code for it in each run: the value drawn, or the place of one in `values`."""

    name: str
    keys: tuple[str, ...]
    values: tuple[Any, ...] = ()
    distribution: Distribution | None = None
    logarithmic: bool = False

    def codes(self, shares: NDArray[np.float64]) -> NDArray[Any]:
        if self.distribution:
            return self.distribution.quantile(shares)
        return np.minimum(np.floor(shares * len(self.values)), len(self.values) - 1)

    def value(self, code: float) -> Any:
        if self.distribution is None:
            return self.values[int(code)]
        return int(code) if self.distribution.integers else float(code)

    @property
    def description(self) -> str:
        return str(self.distribution or some(str(label_of(value)) for value in self.values))


def _spelt_out(given: Any, method: Method) -> Any:
    """A bare list is a grid's values. Elsewhere two numbers are a range."""
    if not isinstance(given, list):
        return given
    is_range = method != "grid" and len(given) == 2 and all(not isinstance(label_of(end), str) for end in given)
    return {"uniform" if is_range else "values": given}


def read_parameter(name: str, given: Any, method: Method, place: Place) -> Parameter:
    if not isinstance(given := _spelt_out(given, method), dict):
        raise place.error("must be a list or a distribution, such as {uniform: [1, 2]}. One value goes under `changes`")
    for key in given:
        if key not in (known := [*ParameterKeys.model_fields, *Distribution.model_fields]):
            raise (place / key).error(f"unknown key. {suggest(key, known)}")
    rest = {key: value for key, value in given.items() if key not in ParameterKeys.model_fields}
    own = validate(ParameterKeys, {key: value for key, value in given.items() if key not in rest}, place)
    keys = own.keys or (name,)
    if own.values:
        if rest or own.steps:
            raise (place / next(iter(rest), "steps")).error("cannot stand beside `values`; keep one")
        if len({label_of(value) for value in own.values}) < len(own.values):
            raise place.error("has the same value twice. Decimals are written with a point")
        return Parameter(name, keys, own.values)
    distribution = read_distribution(rest, place)
    if own.steps is None:
        return Parameter(name, keys, (), distribution, distribution.logarithmic)
    if not (distribution.uniform or distribution.log_uniform):
        raise (place / "steps").error(f"divides a uniform or a log_uniform range, not a {distribution.kind}")
    values = (np.geomspace if distribution.logarithmic else np.linspace)(*distribution.bounds, own.steps)
    levels = tuple(dict.fromkeys(label_of(f"{value:.15g}") for value in values))  # 0.3, not 0.30000000000000004
    return Parameter(name, keys, levels, None, distribution.logarithmic)


def sobol_block(parameters: int, second_order: bool) -> int:
    """The runs for one sample in Saltelli's scheme. The first and the last are independent draws."""
    return (2 if second_order else 1) * parameters + 2


def sobol_problem(parameters: int) -> dict[str, object]:
    """For SALib, which is given shares: a monotonic change of a parameter changes no index."""
    names = np.arange(parameters).astype(str)  # SALib 1.5.1, the last for numpy 1, fails on a list beside pandas 3
    return {"num_vars": parameters, "names": names, "bounds": [[0.0, 1.0]] * parameters}


def _count_runs(keys: StudyKeys, parameters: Sequence[Parameter], top: Place) -> int:
    is_sampled = keys.method != "grid" or any(parameter.distribution for parameter in parameters)
    if is_sampled and keys.samples is None:
        advice = ", in a grid with a distribution. For evenly spaced values, give `steps`" * (keys.method == "grid")
        raise (top / "samples").error(f"is required: how often to draw the parameters{advice}")
    if keys.samples and not is_sampled:
        raise (top / "samples").error("would repeat the same runs, since no parameter of this grid has a distribution")
    if keys.method == "grid":
        return (keys.samples or 1) * math.prod(len(parameter.values) or 1 for parameter in parameters)
    return (keys.samples or 1) * (sobol_block(len(parameters), keys.second_order) if keys.method == "sobol" else 1)


def lay_out(keys: StudyKeys, parameters: Sequence[Parameter], top: Place) -> NDArray[np.float64]:
    runs = _count_runs(keys, parameters, top)
    if runs > (most := min(MOST_RUNS, MOST_CELLS // (len(parameters) + len(keys.outputs)))):
        problem = f"the study has {runs:,} runs, and the limit for a table this wide is {most:,}"
        raise (top / ("samples" if keys.samples else "parameters")).error(f"{problem}. Take fewer samples or values")
    if keys.method == "sobol":
        with needing("studies"):
            from SALib.sample.sobol import sample
        problem_keys = sobol_problem(len(parameters))
        shares = sample(problem_keys, keys.samples, calc_second_order=keys.second_order, seed=keys.seed)
    else:
        shares = np.random.default_rng(keys.seed).random((keys.samples or 1, len(parameters)))
    codes = np.column_stack([parameter.codes(column) for parameter, column in zip(parameters, shares.T, strict=True)])
    if keys.method != "grid":
        return codes.astype(float)

    # Every point of a grid gets the same draws, so that a difference between two points is not one of luck.
    design, repeats = np.tile(codes.astype(float), (runs // len(codes), 1)), runs
    for index, parameter in enumerate(parameters):
        if parameter.values:
            repeats //= len(parameter.values)
            design[:, index] = np.arange(runs) // repeats % len(parameter.values)
    return design
