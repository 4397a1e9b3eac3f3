import math

import numpy as np
import pytest
from builders import G, arm, cart, collision, joint, link, robot

from sim_core.description import DescriptionError

# A 2 kg tool, 0.3 m along x, on a flange that is rolled by a quarter turn
FLANGE = robot(
    link("world"),
    link("tool", 2.0, centre=(0.3, 0, 0), extra=collision('box size="0.4 0.02 0.4"')),
    joint("flange", "fixed", "world", "tool", (0, 0, 1), (math.pi / 2, 0, 0)),
)


def gauged(simulate, urdf, world=None, start=(0, 0, 0), **keys):
    entry = {"urdf": urdf, "position": list(start), "sensors": [{"type": "force_torque", **keys}]}
    sim = simulate(robots=[entry], **(world or {}))
    return sim, sim.robots["test"].sensors["wrench"]


def wrench(reading):
    return np.concatenate([reading.force, reading.torque])


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [0, -1, 0, 0, 0, -0.3]),
        ({"direction": "parent_to_child"}, [0, 1, 0, 0, 0, 0.3]),
        ({"axes": "parent"}, [0, 0, -1, 0, 0.3, 0]),
        ({"rpy": [0, 0, math.pi / 2]}, [-1, 0, 0, 0, 0, -0.3]),
        ({"position": [0.1, 0, 0]}, [0, -1, 0, 0, 0, -0.2]),
    ],
)
def test_a_fixed_joint_carries_the_tools_weight_in_the_frame_and_direction_asked_for(simulate, keys, expected):
    sim, sensor = gauged(simulate, FLANGE, joint="flange", **keys)
    assert sensor.read() is None
    sim.step(10)
    assert wrench(sensor.read()) == pytest.approx(2.0 * G * np.array(expected), abs=1e-9)


def test_a_pendulum_let_go_level_pulls_three_times_its_weight_at_the_bottom(simulate):
    sim, sensor = gauged(simulate, arm(moment=1e-6), joint="hinge", rate=1000)
    pulls = [sim.step() or sensor.read().force[0] for _ in range(500)]
    assert max(pulls) == pytest.approx(3 * 2.0 * G, rel=1e-3)


@pytest.mark.parametrize("terrain", [{}, {"model": "bekker", "soil": "dry_sand"}, {"model": "rft"}])
def test_it_is_the_mean_of_the_joint_wrench_over_its_period_while_a_pushed_wheel_turns(simulate, terrain):
    keys = {"joint": "fl", "direction": "parent_to_child"}
    sim, sensor = gauged(simulate, cart(), {"terrain": terrain}, (0, 0), **keys)
    rover = sim.robots["test"]
    rover.command_twist(0.5, 0.7)
    rover.apply_wrench("fl_wheel", force=(3, 2, 1))
    sim.step(300)
    steps = [sim.step() or np.concatenate(rover.joint_wrench("fl")) for _ in range(10)]
    assert np.linalg.norm(steps[-1]) > 10
    assert wrench(sensor.read()) == pytest.approx(np.mean(steps, axis=0), abs=1e-6)


def test_the_impulse_of_a_blow_between_two_samples_is_kept(simulate):
    ball = {"name": "ball", "sphere": 0.05, "mass": 0.5, "position": [0, 0, 1.2], "linear_velocity": [0, 0, -4]}
    sim, sensor = gauged(simulate, FLANGE, {"gravity": [0, 0, 0], "objects": [ball]}, joint="flange", rate=10)
    sim.step(100)
    change = sim.objects["ball"].linear_velocity[2] + 4
    assert change >= 4 - 1e-6
    assert sensor.read().force * 0.1 == pytest.approx([0, -0.5 * change, 0], abs=1e-9)


def test_bias_noise_steps_and_saturation_are_as_given(simulate):
    force, torque = {"noise": [0.5, 0, 0], "bias": [2, 0, 0.26], "range": 10}, {"bias": 0.26, "resolution": 0.1}
    sim, sensor = gauged(simulate, FLANGE, joint="flange", rate=1000, force=force, torque=torque)
    values = np.array([sim.step() or wrench(sensor.read()) for _ in range(500)])
    assert (values[:, 0].mean(), values[:, 0].std()) == pytest.approx((2.0, 0.5), abs=0.07)
    assert values[-1, 1:] == pytest.approx([-10, 0.26, 0.3, 0.3, round(0.26 - 0.6 * G, 1)])


def test_a_drawn_bias_lasts_and_follows_the_seed(simulate):
    biases = []
    for seed in (1, 1, 2):
        sim, sensor = gauged(simulate, FLANGE, {"seed": seed}, joint="flange", force={"turn_on_bias": 1})
        biases += [sim.step(10) or round(sensor.read().force[0], 9) for _ in range(2)]
    assert biases[:4] == [biases[0]] * 4
    assert biases[4] != biases[0]


def test_an_unknown_joint_is_refused_by_name(simulate):
    with pytest.raises(DescriptionError, match=r"no joint 'flang'.*flange"):
        gauged(simulate, FLANGE, joint="flang")
