import math

import numpy as np
import pytest
from builders import collision, link, robot

from sim_core.description import DescriptionError

POST = robot(link("world", extra=collision('sphere radius="0.01"')))


def wall(distance, turn_deg=0.0, side=0.0, **keys):
    """Its face passes through (distance, side), and its normal is turned from the sensor's axis."""
    turn = math.radians(turn_deg)
    position = [distance + 0.05 * math.cos(turn), side + 0.05 * math.sin(turn), 0]
    return {"box": [0.1, 20, 20], "position": position, "rpy": [0, 0, turn], **keys}


@pytest.fixture
def ranger(simulate):
    def ranger(kind, *objects, world=None, **keys):
        entry = {"urdf": POST, "position": [0, 0, 0], "sensors": [{"type": kind, **keys}]}
        sim = simulate(robots=[entry], objects=list(objects), **(world or {}))
        return sim, sim.robots["test"].sensors[kind]

    return ranger


@pytest.mark.parametrize("turn", [0, 7, 15, 25, 34])
def test_a_sonar_gives_the_nearest_part_of_a_wall_within_its_cone(ranger, turn):
    beyond = math.radians(max(turn - 15, 0))
    expected = 2 * math.cos(math.radians(turn)) / math.cos(beyond)
    assert ranger("sonar", wall(2, turn))[1].read().range == pytest.approx(expected, abs=5e-4)


def test_a_wall_at_a_glancing_angle_is_lost_and_mirrors_what_lies_beside_it(ranger):
    assert ranger("sonar", wall(1, 45))[1].read().range == math.inf
    ball = {"sphere": 0.3, "position": [1, -1.5, 0]}
    assert ranger("sonar", wall(1, 45), ball, bounces=0)[1].read().range == math.inf
    assert ranger("sonar", wall(1, 45), ball)[1].read().range == pytest.approx(1 + 1.2, abs=1e-3)


def test_a_corner_echoes_though_neither_wall_does(ranger):
    assert ranger("sonar", wall(2, 45), wall(2, -45))[1].read().range == pytest.approx(2, abs=2e-3)


@pytest.mark.parametrize(("bearing", "expected"), [(12, 1.45), (18, math.inf)])
def test_a_pole_is_heard_only_within_the_cone(ranger, bearing, expected):
    place = [1.5 * math.cos(math.radians(bearing)), 1.5 * math.sin(math.radians(bearing)), 0]
    sonar = ranger("sonar", {"cylinder": [0.05, 2], "position": place})[1]
    assert sonar.read().range == pytest.approx(expected, abs=2e-3)


def test_a_sonar_hears_nothing_on_the_moon_and_says_so(ranger, caplog):
    assert ranger("sonar", wall(1), world={"gravity": "moon"})[1].read().range == math.inf
    assert "air_density is 0" in caplog.text


@pytest.mark.parametrize("kind", ["sonar", "infrared"])
@pytest.mark.parametrize(
    ("span", "expected"),
    [([0.1, 1], 0.5), ([0.6, 1], -math.inf), ([0.1, 0.4], math.inf), ([0.6, 0.6], -math.inf), ([0.4, 0.4], math.inf)],
)
def test_too_near_too_far_and_a_fixed_distance_follow_rep_117(ranger, kind, span, expected):
    assert ranger(kind, wall(0.5), range=span)[1].read().range == pytest.approx(expected)


@pytest.mark.parametrize(("reflectivity", "turn", "seen"), [(0.41, 0, True), (0.39, 0, False), (0.79, 60, False)])
def test_infrared_needs_light_by_lamberts_law_and_the_inverse_square(ranger, reflectivity, turn, seen):
    sensor = ranger("infrared", wall(0.6, turn, reflectivity=reflectivity), range_at_10_percent=0.3, fov_deg=0)[1]
    assert sensor.read().range == pytest.approx(0.6 if seen else math.inf)


def test_noise_grows_with_the_square_of_the_range_and_echoes_are_lost_as_often_as_given(ranger):
    sim, sensor = ranger("infrared", wall(2), range=[0, 5], noise=0.03, noise_at_1_m=0.01, loss=0.2, rate=1000)
    ranges = np.array([sim.step() or sensor.read().range for _ in range(600)])
    heard = ranges[np.isfinite(ranges)]
    assert len(heard) / 600 == pytest.approx(0.8, abs=0.05)
    assert (heard.mean(), heard.std()) == pytest.approx((2, 0.05), abs=0.006)


def test_a_range_is_rounded_and_takes_a_faults_bias(ranger):
    fault = {"type": "sensor_bias", "sensor": "sonar", "range": 0.5}
    reading = ranger("sonar", wall(1.234), resolution=0.01, world={"faults": [fault]})[1].read()
    assert (reading.range, reading.variance) == pytest.approx((1.73, 0.01**2 / 12))


def test_an_absurd_number_of_rays_is_refused_by_name(ranger):
    with pytest.raises(DescriptionError, match=r"ray_spacing_deg.*too many rays"):
        ranger("sonar", ray_spacing_deg=0.001)
