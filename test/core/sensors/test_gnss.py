import math

import numpy as np
import pytest
from builders import cart
from rasterio.warp import transform

from benchmarks.sensors.gnss import ANTENNA, LOCATION, WIDTH, errors_of, watch, whitened
from benchmarks.sensors.imu import STAND
from sim_core.sensors.gnss import Constellation

SIDEREAL_DAY = 86_164.09  # s
BRIEF = {"seconds": 21_600, "count": 360, "correlation_time": 10}


def receivers(simulate, *sensors, position=(0, 0, 0), **world):
    entries = [{"name": f"fix{number}", "type": "gnss", **keys} for number, keys in enumerate(sensors)]
    sim = simulate(robots=[{"name": "r", "urdf": STAND, "position": list(position), "sensors": entries}], **world)
    return sim, *sim.robots["r"].sensors.values()


@pytest.fixture(scope="module")
def sky():
    return watch(0, **BRIEF)


@pytest.fixture(scope="module")
def street():
    return watch(12, **BRIEF)


@pytest.mark.parametrize("origin", [(47.37, 8.54, 450), (-33.9, 179.999, -30), (89.99, -70, 8000)])
def test_a_perfect_fix_agrees_with_proj_to_a_tenth_of_a_millimetre(simulate, origin):
    location = dict(zip(LOCATION, origin, strict=True), heading_deg=90)
    _, receiver = receivers(simulate, {"range_error": 0}, position=(30_000, -20_000, 500), location=location)
    fix = receiver.read()

    def earth_fixed(latitude, longitude, altitude):
        return np.ravel(transform("EPSG:4979", "EPSG:4978", [longitude], [latitude], [altitude]))

    start = earth_fixed(*origin)
    up = (earth_fixed(*origin[:2], origin[2] + 1e6) - start) / 1e6
    east = np.cross([0, 0, 1], up) / math.hypot(*up[:2])
    expected = start + 30_000 * np.cross(up, east) + 20_000 * east + 500 * up
    assert earth_fixed(fix.latitude, fix.longitude, fix.altitude) == pytest.approx(expected, abs=1e-4, rel=0)
    assert fix.position == pytest.approx([30_000, -20_000, 500], abs=1e-4, rel=0)


@pytest.mark.parametrize(("system", "days", "inclination"), [("gps", 1, 55), ("galileo", 10, 56)])
def test_a_constellation_repeats_its_ground_track_and_reaches_its_inclination(system, days, inclination):
    positions = Constellation([system]).positions
    radius = np.linalg.norm(positions(0)[0])
    # The real orbits also precess, by a quarter of a degree in Galileo's ten days.
    assert np.linalg.norm(positions(days * SIDEREAL_DAY) - positions(0), axis=1).max() < 0.01 * radius
    highest = max(positions(time)[:, 2].max() for time in range(0, 50_000, 500))
    assert math.degrees(math.asin(highest / radius)) == pytest.approx(inclination, abs=0.01)


def test_an_open_sky_always_gives_a_fix_from_satellites_above_the_mask(sky):
    assert all(reading.has_fix and reading.dilution < 6 for reading in sky)
    lowest = min(line[2] for reading in sky for line in reading.satellites.values())
    assert 10 <= math.degrees(math.asin(lowest)) < 10.1
    assert sky[0].satellites.keys() != sky[-1].satellites.keys()


def test_a_street_hides_just_the_satellites_behind_its_walls_and_under_four_give_no_fix(sky, street):
    slope = (12 - ANTENNA[2]) / (WIDTH / 2)
    for free, walled in zip(sky, street, strict=True):
        assert list(walled.satellites) == [name for name, (_, y, z) in free.satellites.items() if z > slope * abs(y)]
    few = [reading for reading in street if len(reading.satellites) < 4]
    assert few and not any(reading.has_fix or np.isfinite(reading.position).any() for reading in few)


def test_the_error_grows_across_a_street_and_the_covariance_matches_the_scatter(sky, street):
    open_error, street_error = (np.median(abs(errors_of(readings)), axis=0) for readings in (sky, street))
    assert street_error[1] > 1.5 * open_error[1] and street_error[1] > 1.5 * street_error[0]
    for readings in sky, street:
        assert np.cov(whitened(readings).T) == pytest.approx(np.eye(3), abs=0.25)


def test_an_accuracy_holds_in_the_open_and_worsens_in_a_street():
    keys = BRIEF | {"count": 40, "accuracy": [0.02, 0.05], "systems": ["gps", "galileo"]}
    free, walled = watch(0, **keys), watch(12, **keys)
    assert {name[0] for name in free[0].satellites} == {"G", "E"}
    assert all(reading.covariance.diagonal() == pytest.approx([4e-4, 4e-4, 25e-4]) for reading in free)
    assert errors_of(free).std(axis=0) == pytest.approx([0.02, 0.02, 0.05], rel=0.3)
    across = [reading.covariance[1, 1] for reading in walled if reading.has_fix]
    assert min(across) > 4e-4 and np.median(across) > 8e-4


def test_the_slow_error_is_shared_by_receivers_and_lasts_its_correlation_time(simulate):
    keys = {"slow_share": 1, "correlation_time": 0.2, "rate": 10}
    sim, first, second = receivers(simulate, keys, keys | {"position": [1, 0, 0]}, timestep=0.1)
    assert second.read().position - first.read().position == pytest.approx([1, 0, 0], abs=1e-4)
    errors = np.array([sim.step() or first.read().position for _ in range(500)])
    errors /= errors.std(axis=0)
    assert np.mean(errors[2:] * errors[:-2]) == pytest.approx(1 / math.e, abs=0.1)


def test_its_velocity_is_east_north_and_up_and_neither_its_robot_nor_the_ground_under_it_hides_the_sky(simulate):
    sensor = {"type": "gnss", "rate": 100, "position": [0, 0, -0.2]}
    robot = {"name": "r", "urdf": cart(), "sensors": [sensor]}
    sim = simulate(robots=[robot], terrain={"model": "rigid"}, location={"heading_deg": 90})
    sim.robots["r"].command_twist(1.0, 0)
    sim.step(1000)
    readings = [sim.step(10) or sim.robots["r"].sensors["fix"].read() for _ in range(200)]
    velocities = np.array([reading.velocity for reading in readings])
    assert velocities.mean(axis=0) == pytest.approx([0, 1, 0], abs=0.02)
    assert velocities.std(axis=0) == pytest.approx(np.sqrt(readings[0].velocity_covariance.diagonal()), rel=0.15)


def test_a_fault_moves_the_fix(simulate):
    fault = {"type": "sensor_bias", "sensor": "fix0", "vector": [3, 4, 5]}
    sim, receiver = receivers(simulate, {"range_error": 0}, faults=[fault], location={"heading_deg": 90})
    sim.step(200)
    assert receiver.read().position == pytest.approx([4, -3, 5], abs=1e-6)
