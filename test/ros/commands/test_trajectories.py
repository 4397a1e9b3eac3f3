import math

import numpy as np
import pytest
from direct_bus import DirectBus, by_joint, joints
from scipy.interpolate import BPoly

from sim_ros import messages
from sim_ros.commands.trajectories import Trajectory

LINK = '<inertial><mass value="1"/><inertia ixx="0.1" iyy="0.1" izz="0.1" ixy="0" ixz="0" iyz="0"/></inertial>'
TURRET = f"""<robot name="turret"><link name="world"/><link name="a">{LINK}</link><link name="b">{LINK}</link>
  <joint name="pan" type="continuous"><parent link="world"/><child link="a"/><axis xyz="0 0 1"/>
    <limit effort="50" velocity="10"/></joint>
  <joint name="lift" type="prismatic"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="200" velocity="5"/></joint></robot>"""


def point(time, positions, velocities=(), accelerations=()):
    arrays = (np.array(values, float) for values in (positions, velocities, accelerations, ()))
    duration = messages.Duration(*divmod(round(time * 1e9), 10**9))
    return messages.message_class("trajectory_msgs/msg/JointTrajectoryPoint")(*arrays, duration)


def trajectory(names, *points, start=0.0):
    return messages.JointTrajectory(messages.Header(messages.stamp(round(start * 1e9)), ""), names, list(points))


@pytest.fixture
def bus(simulate):
    bus = DirectBus(simulate(robots=[{"name": "turret", "urdf": TURRET}]))
    bus.send("joint_commands", joints(["pan", "lift"], position=[0, 0]))
    bus.run(0.1)
    return bus


def positions(bus):
    return list(by_joint(bus.sim.robots["turret"], "positions").values())


@pytest.mark.parametrize("order", [1, 2, 3])
def test_samples_are_those_of_the_line_cubic_or_quintic_through_the_points(order):
    times, motions = [10.0, 11.0, 11.5, 14.0], [[0.3, -0.2, 0], [1, 0.5, -2], [-1, 2, 0.7], [0.4, 0, 0]]
    points = [point(time - 10, *([value] for value in row[:order])) for time, row in zip(times, motions, strict=True)]
    path = Trajectory(trajectory(["a"], *points[1:]), 10.0, np.array([0.3]), np.array([-0.2]), np.array([False]))
    expected = BPoly.from_derivatives(times, [row[:order] for row in motions])
    for time in np.linspace(10.01, 13.99, 23):
        assert np.ravel(path.sample(time)) == pytest.approx(np.array([expected(time), expected(time, 1), 0]), abs=1e-9)
    assert np.ravel(path.sample(20.0)) == pytest.approx([0.4, 0, 0])


def test_joints_follow_a_trajectory_by_name_on_simulated_time_and_then_hold(bus):
    bus.send("joint_trajectory", trajectory(["lift", "pan"], point(1.0, [0.4, -1.0], [0, 0])))
    for time in (0.25, 0.5, 0.75, 1.0, 1.0):
        bus.run(0.25)
        share = 3 * time**2 - 2 * time**3
        assert positions(bus) == pytest.approx([-share, 0.4 * share], abs=0.003)


def test_a_stamp_says_when_a_trajectory_starts(bus):
    bus.send("joint_trajectory", trajectory(["lift"], point(0, [0]), point(1, [1]), start=0.6))
    bus.run(1.0)
    assert positions(bus)[1] == pytest.approx(0.5, abs=0.005)


def test_a_continuous_joint_goes_the_short_way_round(bus):
    bus.send("joint_trajectory", trajectory(["pan"], point(0.5, [math.tau - 0.5])))
    bus.run(0.7)
    assert positions(bus)[0] == pytest.approx(-0.5, abs=0.003)


@pytest.mark.parametrize(
    ("topic", "message", "pan"),
    [
        ("joint_trajectory", trajectory([]), 0.25),
        ("joint_trajectory", trajectory(["pan"], point(0.3, [-0.1])), -0.1),
        ("joint_commands", joints(["pan"], position=[0.1]), 0.1),
    ],
)
def test_a_later_command_ends_a_trajectory_and_its_other_joints_stop(topic, message, pan, bus):
    bus.send("joint_trajectory", trajectory(["pan", "lift"], point(2, [1, 1])))
    bus.run(0.5)
    bus.send(topic, message)
    bus.run(0.6)
    assert positions(bus) == pytest.approx([pan, 0.25], abs=0.005)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (trajectory(["elbow"], point(1, [1])), "no moving joint 'elbow'"),
        (trajectory([], point(1, [])), "joint_names is empty"),
        (trajectory(["pan", "lift"], point(1, [1])), "1 positions for 2 joints"),
        (trajectory(["pan"], point(1, [1]), point(2, [math.nan])), "point 1 has positions that are not finite"),
        (trajectory(["pan"], point(1, [1]), point(1, [2])), "point 1 is not after"),
        (trajectory(["pan"], point(1, [1], [0.5])), "last point are not zero"),
        (trajectory(["pan"], point(0.01, [1]), start=0.01), "it ends at 0.02 s"),
    ],
)
def test_a_bad_trajectory_is_dropped_and_the_one_under_way_goes_on(message, reason, bus, caplog):
    bus.send("joint_trajectory", trajectory(["pan"], point(1, [-1])))
    bus.send("joint_trajectory", message)
    bus.run(0.2)
    assert reason in caplog.text
    assert positions(bus) == pytest.approx([-0.2, 0], abs=0.005)


@pytest.mark.parametrize(("state", "pan"), [(False, 0.25), (True, 0.0)])
def test_a_reset_ends_a_trajectory(state, pan, bus):
    bus.send("joint_trajectory", trajectory(["pan"], point(2, [1])))
    bus.run(0.5)
    bus.sim.reset(time=not state, state=state)
    bus.run(1.0)
    assert positions(bus)[0] == pytest.approx(pan, abs=0.005)
