import math

import numpy as np
import pytest

from benchmarks.sensors.imu import STAND

STANDARD_GRAVITY = [0, 0, -9.80665]


def mounted(simulate, *sensors, **world):
    entries = [{"name": f"s{number}", **keys} for number, keys in enumerate(sensors)]
    sim = simulate(robots=[{"name": "r", "urdf": STAND, "position": [0, 0, 0], "sensors": entries}], **world)
    return sim, list(sim.robots["r"].sensors.values())


def pressures(simulate, *heights, **world):
    _, sensors = mounted(simulate, *({"type": "barometer", "position": [0, 0, z]} for z in heights), **world)
    return [sensor.read().pressure for sensor in sensors]


@pytest.mark.parametrize(("yaw", "heading"), [(0.0, 0), (1.0, 0), (0.5, 30)])
def test_a_magnetometer_gives_its_angle_from_east(simulate, yaw, heading):
    world = {"magnetic_field": [0, 2e-5, -4e-5], "location": {"heading_deg": heading}}
    _, (sensor,) = mounted(simulate, {"type": "magnetometer", "rpy": [0, 0, yaw]}, **world)
    angle = yaw + math.radians(heading)
    assert sensor.read().field * 1e5 == pytest.approx([2 * math.sin(angle), 2 * math.cos(angle), -4])


def test_soft_iron_acts_on_the_field_and_hard_iron_noise_and_a_fault_are_added(simulate):
    keys = {"soft_iron": [[1, 0.1, 0], [0, 0.9, 0], [0, 0, 1]], "hard_iron": ["5 uT", 0, "-0.1 gauss"], "rate": 1000}
    fault = {"type": "sensor_bias", "sensor": "s0", "vector": [0, 1e-6, 0]}
    world = {"magnetic_field": [0, 2e-5, -4e-5], "faults": [fault]}
    sim, (sensor,) = mounted(simulate, {"type": "magnetometer", "noise": "200 nT", **keys}, **world)
    fields = 1e6 * np.array([sim.step() or sensor.read().field for _ in range(500)])
    assert fields.mean(axis=0) == pytest.approx([7, 19, -50], abs=0.04)
    assert fields.std(axis=0) == pytest.approx(0.2, rel=0.12)


@pytest.mark.parametrize(
    ("altitude", "pressure"), [(0, 101_325), (1000, 89_874.6), (11_000, 22_632.1), (20_000, 5474.9)]
)
def test_a_barometer_reads_the_standard_atmosphere(simulate, altitude, pressure):
    world = {"gravity": STANDARD_GRAVITY, "location": {"altitude": altitude - 100}}
    assert pressures(simulate, 100, **world) == pytest.approx([pressure], rel=1e-5)


@pytest.mark.parametrize(
    ("world", "pressure", "weight"),
    [
        ({"gravity": "mars"}, 699, 0.020 * 3.71),
        ({"gravity": "moon"}, 0, 0),
        ({"air_density": 0.6125}, 101_325 / 2, 0.6125 * 9.81),
        ({"air_pressure": 99_000}, 99_000, 1.225 * 9.81),
        ({"air_density": 1000}, 101_325, 9810),
    ],
)
def test_a_metre_lower_adds_the_weight_of_the_worlds_air_or_water(simulate, world, pressure, weight):
    level, below = pressures(simulate, 0, -1, **world)
    assert (level, below - level) == pytest.approx((pressure, weight), rel=1e-3)


@pytest.mark.parametrize(("keys", "variance"), [({}, 4.0 * 2), ({"bias_correlation_time": 0.5}, 4.0 * 0.5 / 2)])
def test_a_barometers_drift_is_one_path_with_the_variance_of_its_walk(simulate, keys, variance):
    sim, sensors = mounted(simulate, *[{"type": "barometer", "random_walk": 2.0, "rate": 100, **keys}] * 64)
    assert sensors[0].read().pressure == 101_325
    sim.step(1990)
    before = np.array([sensor.read().pressure for sensor in sensors])
    sim.step(10)
    after = np.array([sensor.read().pressure for sensor in sensors])
    assert np.std(after) == pytest.approx(math.sqrt(variance), rel=0.25)
    assert np.std(after - before) == pytest.approx(2.0 * math.sqrt(0.01), rel=0.25)
