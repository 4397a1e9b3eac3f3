from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from benchmarks import studies
from sim_tools.studies import statistics
from sim_tools.studies.folder import header_of
from sim_tools.studies.study import Study


def slides(folder, **changes):
    """The lengths by the formula, for the design of the shipped study."""
    study = Study(Path(studies.shipped("sliding_block", folder, **changes)))
    speed, friction, gravity, _ = study.design.T
    return speed**2 / (2 * friction * -gravity), header_of(study)


def values_of(estimates):
    return [estimate.value for estimate in estimates]


def test_simulated_slides_give_the_indices_that_the_formula_gives(tmp_path, pool):
    found, error = studies.sliding_block(tmp_path, 8)
    expected = statistics.sobol_indices(*slides(tmp_path, samples=8))
    assert error < 0.02
    assert values_of(found.first + found.total) == approx(values_of(expected.first + expected.total), abs=0.02)


@pytest.mark.parametrize("second_order", [False, True])
def test_the_formulas_indices_are_the_closed_form_though_a_run_failed(tmp_path, second_order):
    lengths, header = slides(tmp_path, samples=512, second_order=second_order)
    lengths[20] = np.nan
    found, (first, total) = statistics.sobol_indices(lengths, header), studies.exact_indices()
    assert (found.samples, statistics.independent(header).sum(), len(found.pairs)) == (511, 1024, 6 * second_order)
    assert values_of(found.first + found.total) == approx([*first, *total], abs=0.02)
    assert not statistics.sobol_indices(np.ones_like(lengths), header).first


def test_intervals_are_the_textbooks():
    assert statistics.probability(np.zeros(30), 0.95) == approx((0, 0, 1 - 0.025 ** (1 / 30)))
    half = 4.303 / 3**0.5  # Student's t for two degrees of freedom
    assert statistics.mean(np.array([1, 2, np.nan, 3]), 0.95) == approx((2, 2 - half, 2 + half), abs=1e-3)
    assert statistics.quantile(np.arange(1.0, 101), 0.5, 0.95) == (50.5, 40, 61)
    assert statistics.quantile(np.arange(1.0, 11), 0.95, 0.95).high == np.inf
