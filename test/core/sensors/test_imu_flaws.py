import math

import numpy as np
import pytest
from builders import G, arm, cart
from scipy.spatial.transform import Rotation

from benchmarks.sensors.imu import RATE, STAND, fit, record
from sim_core.description import load_entity


def allan(samples, counts):
    """The overlapping Allan deviation, over all the columns together."""
    sums = np.cumsum(samples - samples.mean(axis=0), axis=0)
    return np.array([np.sqrt(np.mean((sums[2 * n :] - 2 * sums[n:-n] + sums[: -2 * n]) ** 2) / 2) / n for n in counts])


def on_stand(simulate, count=1, world=None, **keys):
    sensors = [{"name": f"imu{number}", "type": "imu", **keys} for number in range(count)]
    sim = simulate(robots=[{"name": "r", "urdf": STAND, "position": [0, 0, 0], "sensors": sensors}], **world or {})
    return sim, list(sim.robots["r"].sensors.values())


def test_the_allan_deviation_gives_back_the_densities_and_walks():
    gyroscope = {"gyroscope_noise_density": "0.6 deg/sqrt(h)", "gyroscope_random_walk": 5e-4}
    samples = record(400, **gyroscope, accelerometer_noise_density="200 ug/sqrt(Hz)", accelerometer_random_walk=4e-3)
    counts = 2 ** np.arange(2, 12)
    assert fit(counts / RATE, allan(samples[:, :3], counts)) == pytest.approx([math.radians(0.01), 5e-4], rel=0.1)
    assert fit(counts / RATE, allan(samples[:, 3:], counts)) == pytest.approx([200e-6 * G, 4e-3], rel=0.1)


def test_bias_instability_is_the_floor_of_the_allan_deviation():
    samples = record(1000, rate=20, gyroscope_bias_instability="10 deg/h")
    assert allan(samples[:, :3], [20, 60, 200]) == pytest.approx(math.radians(10) / 3600, rel=0.1)


def test_a_walk_with_a_correlation_time_settles_at_its_steady_variance():
    samples = record(100, gyroscope_random_walk=0.1, gyroscope_bias_correlation_time=0.05)
    assert samples[:, :3].std() == pytest.approx(0.1 * math.sqrt(0.05 / 2), rel=0.05)


def test_at_400_hz_in_steps_of_1_ms_each_sample_has_the_noise_of_its_own_period(simulate):
    sim, (imu,) = on_stand(simulate, rate=400, gyroscope_noise_density=0.01)
    readings = {reading.time: reading for reading in (sim.step() or imu.read() for _ in range(4000))}
    assert np.diff(list(readings)) == pytest.approx([reading.period for reading in readings.values()][1:])
    for period in 0.002, 0.003:
        spins = [reading.angular_velocity for reading in readings.values() if math.isclose(reading.period, period)]
        assert np.std(spins) == pytest.approx(0.01 / math.sqrt(period), rel=0.05)


def test_its_rates_add_up_to_the_angle_through_a_sudden_start(simulate):
    sensor = {"type": "imu", "link": "tip", "rate": 400}
    sim = simulate(robots=[{"name": "r", "urdf": arm(axis=(0, 0, 1)), "position": [0, 0, 0], "sensors": [sensor]}])
    robot = sim.robots["r"]
    robot.command_velocity({"hinge": 5.0})
    readings = {reading.time: reading for reading in (sim.step() or robot.sensors["imu"].read() for _ in range(100))}
    angle = sum(reading.angular_velocity[2] * reading.period for reading in readings.values())
    assert angle == pytest.approx(robot.joint_positions[0], rel=1e-9) and angle > 0.3


@pytest.mark.parametrize(
    ("keys", "spread"),
    [
        ({"accelerometer_turn_on_bias": "20 mg"}, [0.02 * G] * 3),
        ({"accelerometer_scale_error": "2 %"}, [0, 0, 0.02 * G]),
        ({"accelerometer_axis_error": "0.5 deg"}, [math.radians(0.5) * G] * 2 + [0]),
    ],
)
def test_each_device_draws_its_own_errors_and_keeps_them(simulate, keys, spread):
    sim, imus = on_stand(simulate, 64, **keys)
    first = np.array([imu.read().linear_acceleration for imu in imus])
    assert np.sqrt(np.mean((first - [0, 0, G]) ** 2, axis=0)) == pytest.approx(spread, rel=0.25, abs=0.002)
    sim.step(50)
    assert imus[5].read().linear_acceleration == pytest.approx(first[5])


def test_a_matrix_and_a_bias_act_before_rounding_and_saturation(simulate):
    matrix, bias = [[1, 0, 0.1], [0, 1, -0.2], [0, 0, 1.1]], [0.1, 0, 0]
    _, (imu,) = on_stand(simulate, accelerometer_matrix=matrix, accelerometer_bias=bias)
    assert imu.read().linear_acceleration == pytest.approx([0.1 * G + 0.1, -0.2 * G, 1.1 * G])
    limits = {"accelerometer_resolution": 0.3, "accelerometer_range": "1 g"}
    _, (imu,) = on_stand(simulate, accelerometer_matrix=matrix, accelerometer_bias=bias, **limits)
    assert imu.read().linear_acceleration == pytest.approx([1.2, -2.1, 9.6])


def test_orientation_noise_is_about_the_worlds_axes(simulate):
    sim, (imu,) = on_stand(simulate, rpy=[1, 0, 0], rate=1000, orientation_noise=[0, 0, "2 deg"])
    turns = Rotation.from_quat([sim.step() or imu.read().orientation for _ in range(1000)])
    errors = (turns * Rotation.from_rotvec([-1, 0, 0])).as_rotvec(degrees=True)
    assert errors.std(axis=0) == pytest.approx([0, 0, 2], rel=0.1, abs=1e-9)


def test_a_drift_goes_on_through_a_dropout_a_spawn_and_a_restore(simulate):
    keys = {"gyroscope_random_walk": 0.1, "accelerometer_bias_instability": 0.1}
    plain, (expected,) = on_stand(simulate, **keys)
    plain.step(1000)
    dropout = {"type": "sensor_dropout", "sensor": "imu0", "start": 0.1, "duration": 0.2}
    sim, (imu,) = on_stand(simulate, world={"faults": [dropout]}, **keys)
    sim.step(500)
    saved = sim.snapshot()
    sim.step(200)
    sim.restore(saved)
    sim.spawn(load_entity(sim.world, text=cart(), name="other", position=(5, 0, 0)))
    sim.step(500)
    assert np.array_equal(imu.read().angular_velocity, expected.read().angular_velocity)
    assert np.array_equal(imu.read().linear_acceleration, expected.read().linear_acceleration)
