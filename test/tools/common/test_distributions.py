import math
from pathlib import Path

import numpy as np
import pytest

from sim_core.description.errors import DescriptionError, Place
from sim_tools.common.distributions import read_distribution

PLACE = Place(Path("study.yaml")) / "mass"
ONE_DEVIATION = 0.5 * (1 + math.erf(0.5**0.5))


@pytest.mark.parametrize(
    ("given", "share", "value"),
    [
        (["2", "6"], 0.25, 3),
        ({"log_uniform": [1, 1e4]}, 0.75, 1e3),
        ({"normal": [30, 2]}, ONE_DEVIATION, 32),
        ({"normal": [0, 1], "within": [0, 50]}, 2 * ONE_DEVIATION - 1, 1),
        ({"log_normal": [10, 3]}, ONE_DEVIATION, 30),
        ({"log_normal": [10, 3], "within": [5, 20]}, 0.5, 10),
        ({"triangular": [0, 2, 2]}, 0.25, 1),
    ],
)
def test_a_quantile_is_the_closed_forms_and_the_density_is_its_slope(given, share, value):
    distribution = read_distribution(given, PLACE)
    below, at, above = distribution.quantile([share - 1e-6, share, share + 1e-6])
    assert at == pytest.approx(value)
    assert np.exp(distribution.log_density(at)) == pytest.approx(2e-6 / (above - below), rel=1e-5)


def test_integers_reach_both_ends():
    assert read_distribution({"integers": [1, 3]}, PLACE).quantile([0, 0.5, 1]).tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([3, 1], "a lower number, then a higher"),
        ([1, 2, 3], "must be a range"),
        ({"gaussian": [1, 2]}, "unknown key"),
        ({"normal": [1, 0]}, "not a deviation above 0"),
        ({"log_normal": [1, 0.2]}, "factor must be above 1"),
        ({"log_uniform": [0, 2]}, "must be above 0"),
        ({"triangular": [1, 3, 2]}, "in that order"),
        ({"uniform": [1, 2], "normal": [1, 2]}, "exactly one"),
        ({"uniform": [1, 2], "within": [1, 2]}, "for normal and log_normal"),
        (["1", "inf"], "finite"),
    ],
)
def test_a_wrong_distribution_is_refused_at_its_key(given, message):
    with pytest.raises(DescriptionError, match=f"study.yaml: mass.*{message}"):
        read_distribution(given, PLACE)
