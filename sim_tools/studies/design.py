"""The runs of a study: one row for each, with a code for each parameter."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sim_core.description.errors import Place
from sim_tools.common.extras import needing

from .parameters import Parameter
from .schema import MOST_CELLS, MOST_RUNS, StudyKeys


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
