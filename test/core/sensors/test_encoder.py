import math

import numpy as np
import pytest
from builders import arm, cart

from sim_core.description import DescriptionError


def spinning(simulate, speed, kind="continuous", axis=(0, 0, 1), world=None, **keys):
    entry = {"urdf": arm(kind=kind, axis=axis), "position": [0, 0, 0], "sensors": [{"type": "encoder", **keys}]}
    sim = simulate(robots=[entry], **(world or {}))
    sim.robots["test"].set_joint_state(velocities={"hinge": speed})
    return sim, sim.robots["test"].sensors["encoders"]


def readings(sim, sensor, count, steps=10):
    return [sim.step(steps) or sensor.read() for _ in range(count)]


@pytest.mark.parametrize(("kind", "axis", "span"), [("continuous", (0, 0, 1), math.tau), ("prismatic", (1, 0, 0), 1.0)])
def test_a_position_is_the_nearest_count_and_goes_on_past_a_turn(simulate, kind, axis, span):
    sim, encoder = spinning(simulate, -7.321, kind, axis, counts=100)
    sim.step(2000)
    assert encoder.read().counts == [round(-2 * 7.321 / span * 100)]
    assert encoder.read().positions == pytest.approx(encoder.read().counts * span / 100)


def test_a_slow_joints_velocity_jumps_between_whole_counts_and_is_right_on_average(simulate):
    sim, encoder = spinning(simulate, 0.25, counts=1000, rate=100)
    velocities, least = np.ravel([each.velocities for each in readings(sim, encoder, 400)]), math.tau / 1000 * 100
    assert sorted(set(velocities)) == pytest.approx([0, least])
    assert velocities.mean() == pytest.approx(0.25, abs=least / 400)


def test_velocity_is_the_difference_of_the_positions_given_even_with_noise_and_uneven_periods(simulate):
    sim, encoder = spinning(simulate, 3.0, rate=300, noise=0.01, latency=0.02)
    sim.step(20)
    seen = list({each.time: each for each in readings(sim, encoder, 1500, steps=1)}.values())
    times, positions = np.array([(each.time, each.positions[0]) for each in seen]).T
    assert [each.velocities[0] for each in seen[1:]] == pytest.approx(np.diff(positions) / np.diff(times))
    assert np.std(positions - 3.0 * times) == pytest.approx(0.01, rel=0.1)


def test_an_eccentric_disc_adds_a_sine_once_a_turn(simulate):
    sim, encoder = spinning(simulate, math.tau, counts=2**24, rate=100, eccentricity=0.002)
    errors = [each.positions[0] - math.tau * each.time for each in readings(sim, encoder, 100)]
    amplitudes = 2 * np.abs(np.fft.rfft(errors)) / 100
    assert amplitudes[1] == pytest.approx(0.002, rel=1e-3)
    assert amplitudes[2:].max() < 1e-6


def test_neither_a_lost_sample_nor_a_reset_of_the_clock_upsets_the_velocity(simulate):
    fault = {"type": "sensor_dropout", "sensor": "encoders", "start": 0.1, "duration": 0.095}
    sim, encoder = spinning(simulate, 2.0, counts=2**24, world={"faults": [fault]})
    sim.step(200)
    assert (encoder.read().time, *encoder.read().velocities) == pytest.approx((0.2, 2.0), abs=1e-4)
    sim.step(7)
    sim.reset(time=True, state=False, spawned=False)
    assert (encoder.read().time, *encoder.read().velocities) == pytest.approx((0.0, 2.0), abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"joints": "lf"}, "no moving joint 'lf'"),
        ({"link": "base_link"}, "sits on its joints"),
        ({"counts": 0}, "counts"),
    ],
)
def test_an_impossible_encoder_is_refused_by_name(simulate, keys, message):
    with pytest.raises(DescriptionError, match=message):
        simulate(robots=[{"urdf": cart(), "position": [0, 0, 0], "sensors": [{"type": "encoder", **keys}]}])
