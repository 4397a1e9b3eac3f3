import math

import numpy as np
import pytest
from builders import cart, link, robot

from sim_core.description import DescriptionError

QUIET = {"false_alarm_probability": 1e-20, "fluctuates": False}
ONE_CELL = {"range_resolution": 2, "azimuth_resolution_deg": 10, "horizontal_fov_deg": 40, "ray_spacing_deg": 0.2}
NOISE_FLOOR = 10 ** (-135 / 10)  # mW


def echo(distance, cross_section):
    """In mW, by the radar equation with the default keys."""
    return 10**1.2 * (10**1.5) ** 2 * (299_792_458 / 77e9) ** 2 * cross_section / ((4 * math.pi) ** 3 * distance**4)


def ball(x, y=0.0, z=0.0, radius=0.5, **keys):
    return {"sphere": radius, "position": [x, y, z], **keys}


@pytest.fixture
def radar(simulate):
    def radar(*objects, **keys):
        entry = {"urdf": robot(link("world")), "position": [0, 0, 0], "sensors": [{"type": "radar", **keys}]}
        sim = simulate(robots=[entry], objects=list(objects), gravity=[0, 0, 0])
        return sim, sim.robots["test"].sensors["radar"]

    return radar


@pytest.mark.parametrize("distance", [20, 40])
def test_a_spheres_echo_follows_the_radar_equation(radar, distance):
    reading = radar(ball(distance + 1 / 3), **QUIET, **ONE_CELL)[1].read()
    assert reading.ranges == pytest.approx([distance], abs=0.15)  # the mean over its face is 2/3 of a radius nearer
    assert reading.snr_db == pytest.approx([10 * math.log10(echo(distance, math.pi / 4) / NOISE_FLOOR)], abs=0.4)
    assert reading.cross_sections_db == pytest.approx([10 * math.log10(math.pi / 4)], abs=0.4)


def test_left_and_up_are_positive_and_the_gain_falls_off_the_axis(radar):
    azimuth, elevation = math.radians(10), math.radians(3)
    place = 10 * np.array([math.cos(azimuth), math.sin(azimuth), math.tan(elevation)]) * math.cos(elevation)
    target = ball(*place.tolist(), radius=0.25, radar_reflectivity=4)
    reading = radar(target, **QUIET, **ONE_CELL)[1].read()
    assert (*reading.azimuths, *reading.elevations) == pytest.approx((azimuth, elevation), abs=2e-3)
    assert reading.points()[0] == pytest.approx(place * (1 - 1 / 60), abs=0.05)
    on_axis = 10 * math.log10(echo(10 - 1 / 6, math.pi / 4) / NOISE_FLOOR)
    assert reading.snr_db == pytest.approx([on_axis - 6.02 * (0.5**2 + 0.3**2)], abs=0.4)


@pytest.mark.parametrize(("velocity", "expected"), [([-4, 0, 0], -4), ([0, 0.5, 0], 0), ([34, 0, 0], -26)])
def test_velocity_is_radial_and_wraps_round(radar, velocity, expected):
    reading = radar(ball(10, mass=1, linear_velocity=velocity), **QUIET, **ONE_CELL)[1].read()
    assert reading.velocities == pytest.approx([expected], abs=0.03)


def test_the_ground_gives_back_the_speed_of_the_robot_that_carries_it(simulate):
    sensor = {"type": "radar", "position": [0.3, 0, 0.3]}
    sim = simulate(terrain={}, robots=[{"urdf": cart(), "sensors": [sensor]}])
    sim.robots["test"].command_twist(1.5, 0)
    sim.step(1000)
    reading = sim.robots["test"].sensors["radar"].read()
    real = ~reading.is_false
    directions = (reading.points() / reading.ranges[:, None])[real]
    assert real.sum() > 20
    assert np.linalg.lstsq(directions[:, :2], -reading.velocities[real], rcond=None)[0] == pytest.approx(
        [1.5, 0], abs=0.03
    )


def test_two_targets_in_one_cell_are_one_unless_their_speeds_differ(radar):
    left, right = ball(20, 0.5, radius=0.3), ball(20, -0.5, radius=0.3)
    assert radar(left, right, **QUIET, **ONE_CELL)[1].read().azimuths == pytest.approx([0], abs=0.01)
    moving = right | {"mass": 1, "linear_velocity": [1, 0, 0]}
    assert sorted(radar(left, moving, **QUIET, **ONE_CELL)[1].read().velocities) == pytest.approx([0, 1], abs=0.02)


def test_a_fading_target_is_found_as_often_as_swerlings_first_case_says(radar):
    keys = {"horizontal_fov_deg": 180, "vertical_fov_deg": 180, "ray_spacing_deg": 6, "range_resolution": 100}
    keys |= {"azimuth_resolution_deg": 180, "elevation_resolution_deg": 180, "false_alarm_probability": 1e-6}
    # A wall fills the field. Over the Gaussian beam, the integral of cos^2 of the angle from the axis is this:
    angles = np.linspace(-math.pi / 2, math.pi / 2, 1000)
    pattern = 0.25 ** ((angles / (math.pi / 2)) ** 2)
    solid_angle = np.mean(pattern * np.cos(angles) ** 2) * np.mean(pattern * np.cos(angles) ** 3) * math.pi**2
    reflectivity = float(20 * NOISE_FLOOR / echo(1, solid_angle))
    wall = {"box": [1, 200, 200], "position": [1.5, 0, 0], "radar_reflectivity": reflectivity}
    sim, sensor = radar(wall, rate=1000, **keys)
    found = [sim.step() or not sensor.read().is_false.all() for _ in range(400)]
    assert np.mean(found) == pytest.approx(1e-6 ** (1 / (1 + 20)), abs=0.07)


def test_false_alarms_come_at_the_rate_of_the_cells_and_are_the_same_for_a_seed(radar):
    keys = {"range": [0, 100], "false_alarm_probability": 1e-5, "ray_spacing_deg": 10, "rate": 1000}
    sim, sensor = radar(**keys)
    first = sensor.read()
    counts = [sim.step() or sensor.read().is_false.sum() for _ in range(100)]
    assert np.mean(counts) == pytest.approx(500 * 20 * 2 * 300 * 1e-5, rel=0.04)
    assert first.snr_db.min() > 10 * math.log10(math.log(1e5))
    assert np.array_equal(radar(**keys, max_detections=1000)[1].read().ranges, first.ranges)
    assert np.array_equal(np.sort(radar(**keys, max_detections=5)[1].read().snr_db), np.sort(first.snr_db)[-5:])


@pytest.mark.parametrize("key", [{"ray_spacing_deg": 0.01}, {"false_alarm_probability": 0.1}, {"range": [5, 5]}])
def test_an_absurd_radar_is_refused_by_name(radar, key):
    with pytest.raises(DescriptionError, match=next(iter(key))):
        radar(**key)
