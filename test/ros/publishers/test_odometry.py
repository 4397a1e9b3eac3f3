import math
from types import SimpleNamespace

import numpy as np
import pytest

from sim_core.description import load_world
from sim_core.description.data import Drive, Wheel
from sim_core.rigid.control.drives import plan_twist
from sim_ros.publishers.odometry import ExactOdometry, WheelOdometry

DRIVE = Drive(
    "differential",
    (Wheel("front_left", 0.1, 1.0, y=0.25), Wheel("rear_left", 0.2, 1.0, y=0.25), Wheel("right", 0.1, -1.0, y=-0.25)),
)


@pytest.mark.parametrize("updates", [2, 1000])
@pytest.mark.parametrize("angular", [0.0, 0.4, -1.0])
def test_steady_wheels_trace_the_exact_arc_from_any_starting_angles(angular, updates):
    odometry = WheelOdometry(DRIVE, ["arm", "right", "front_left", "rear_left"])
    linear, duration = 0.6, 3.0
    left, right = linear - angular * 0.25, linear + angular * 0.25
    for time in np.linspace(0, duration, updates):
        odometry.update(time, 5.0 + time * np.array([9.0, -right / 0.1, left / 0.1, left / 0.2]))

    yaw = angular * duration
    expected = np.array([math.sin(yaw), 1 - math.cos(yaw)]) * linear / angular if angular else (linear * duration, 0)
    assert odometry.position[:2] == pytest.approx(expected, abs=1e-9)
    assert odometry.quaternion == pytest.approx((0, 0, math.sin(yaw / 2), math.cos(yaw / 2)), abs=1e-9)
    assert odometry.twist == pytest.approx((linear, 0, angular), abs=1e-9)


def arc(twist, time):
    ahead, left, turn = twist
    place = complex(ahead, left) * (np.exp(1j * turn * time) - 1) / (1j * turn)
    return place.real, place.imag, 0.0


@pytest.mark.parametrize(
    ("world", "twist"),
    [
        ("ackermann", (-1.0, 0.0, 0.6)),
        ("corner_steering", (0.5, 0.0, -0.4)),
        ("corner_steering", (0.0, 0.0, 0.7)),
        ("mecanum", (0.2, -0.4, 0.5)),
        ("tracked", (0.4, 0.0, 0.3)),
    ],
)
def test_every_drive_reckons_the_arc_that_its_wheels_were_sent_along(world, twist):
    (robot,) = load_world(world).robots
    plan = plan_twist(robot, *twist)
    odometry = WheelOdometry(robot.drive, [*plan.positions, *plan.velocities])
    for time in np.linspace(0, 3, 20):
        odometry.update(time, np.array([*plan.positions.values(), *(time * v for v in plan.velocities.values())]))
    assert odometry.position == pytest.approx(arc(twist, 3), abs=1e-9)
    assert odometry.twist == pytest.approx(twist, abs=1e-9)


def test_wheels_that_roll_round_their_steering_axes_move_the_robot_nowhere():
    (buggy,) = load_world("ackermann").robots
    odometry = WheelOdometry(buggy.drive, [joint.name for joint in buggy.joints if joint.kind != "fixed"])
    for angle in (0.0, 0.2, 0.4):
        rolled = angle * 0.04 / 0.1
        odometry.update(angle, np.array([angle, -rolled, 0, angle, rolled, 0]))
    assert odometry.position == pytest.approx((0, 0, 0), abs=1e-9)


def test_a_kinematic_robot_reckons_its_true_path_from_where_it_started():
    odometry, twist = ExactOdometry(), (0.5, 0.1, 1.0)
    for time in np.linspace(0, 3, 20):
        place, yaw = 4 + 2j + complex(*arc(twist, time)[:2]) * np.exp(2.5j), 2.5 + time
        quaternion = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        odometry.update(time, SimpleNamespace(position=(place.real, place.imag, 1.0), quaternion=quaternion))
    assert odometry.position == pytest.approx(arc(twist, 3), abs=1e-9)
    assert odometry.twist == pytest.approx(twist, abs=1e-9)
