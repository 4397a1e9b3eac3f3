import math
from dataclasses import replace

import numpy as np
import pytest

from sim_core.description import load_world
from sim_core.rigid.control.drives import plan_twist

WHEELBASE, KINGPINS, TRACK, LOCK = 0.55, 0.38, 0.46, 0.6  # the buggy's
TIGHTEST = KINGPINS / 2 + WHEELBASE / math.tan(LOCK)


def shipped(name):
    return pytest.fixture(scope="module")(lambda: load_world(name).robots[0])


buggy, rover, platform, skid = (shipped(name) for name in ("ackermann", "corner_steering", "mecanum", "room"))


@pytest.fixture
def driven(world_file):
    def driven(urdf, drive):
        keys = {"description": f"package://grouser/urdf/{urdf}.urdf.xacro", "drive": drive}
        return load_world(world_file(robots=[keys])).robots[0]

    return driven


@pytest.mark.parametrize("linear", [1.0, -1.0])
@pytest.mark.parametrize("radius", [2.0, -1.1, 50.0])
def test_the_axles_of_a_car_meet_at_the_centre_of_its_turn(buggy, linear, radius):
    plan = plan_twist(buggy, linear, 0.3, linear / radius)
    assert plan.twist == pytest.approx((linear, 0, linear / radius))
    for side, sign in (("left", 1), ("right", -1)):
        across = radius - sign * KINGPINS / 2
        assert plan.positions[f"front_{side}_steering_joint"] == pytest.approx(math.atan(WHEELBASE / across))
        front = math.copysign(math.hypot(across, WHEELBASE), radius) - sign * (TRACK - KINGPINS) / 2
        assert 0.1 * plan.velocities[f"front_{side}_wheel_joint"] == pytest.approx(front * linear / radius)
        rear = radius - sign * TRACK / 2
        assert 0.1 * plan.velocities[f"rear_{side}_wheel_joint"] == pytest.approx(rear * linear / radius)


@pytest.mark.parametrize(("linear", "angular"), [(1, 5), (1, -5), (-1, 5), (0.001, 1), (0, 1), (0, -1), (-0.0, 1)])
def test_a_car_asked_for_too_tight_a_turn_keeps_its_speed_at_full_lock(buggy, linear, angular):
    plan = plan_twist(buggy, linear, 0, angular)
    assert plan.twist == pytest.approx((linear, 0, math.copysign(linear / TIGHTEST, angular)))
    side = math.copysign(1, angular * (linear or 1))
    assert max(plan.positions.values(), key=abs) == pytest.approx(side * LOCK)


def test_a_twist_of_zero_stops_the_wheels_and_leaves_the_steering(buggy):
    plan = plan_twist(buggy, 0, 0, 0)
    assert (set(plan.velocities.values()), plan.positions, plan.twist) == ({0}, {}, (0, 0, 0))


def test_passive_wheels_get_no_command_and_max_steering_narrows_the_lock(driven):
    robot = driven("buggy", {"passive": ["front_left_wheel_joint", "front_right_wheel_joint"], "max_steering": 0.3})
    plan = plan_twist(robot, 1, 0, 5)
    assert set(plan.velocities) == {"rear_left_wheel_joint", "rear_right_wheel_joint"}
    assert plan.positions["front_left_steering_joint"] == pytest.approx(0.3)


def test_steered_corners_turn_on_the_spot_by_rolling_one_side_backwards(rover):
    plan = plan_twist(rover, 0, 0, 0.5)
    angle, rim = math.atan(0.36 / 0.43), 0.5 * math.hypot(0.36, 0.43) / 0.15
    corners = ["front_left", "front_right", "rear_left", "rear_right"]
    assert [plan.positions[f"{name}_steering_joint"] for name in corners] == pytest.approx(
        angle * np.array([-1, 1, 1, -1])
    )
    assert [plan.velocities[f"{name}_wheel_joint"] for name in corners] == pytest.approx([-rim, rim, -rim, rim])
    assert plan.velocities["middle_right_wheel_joint"] == pytest.approx(0.5 * 0.43 / 0.15)


@pytest.mark.parametrize("name", ["buggy", "rover"])
def test_whatever_is_asked_no_wheel_skids_or_passes_a_limit_and_the_robot_does_no_more_than_asked(request, name):
    robot = request.getfixturevalue(name)
    joints = {joint.name: joint for joint in robot.joints}
    for linear, angular in np.random.default_rng(0).uniform(-6, 6, (500, 2)):
        plan = plan_twist(robot, linear, 0, angular)
        ahead, left, turn = plan.twist
        assert 0 <= ahead / linear <= 1 + 1e-9 and 0 < turn / angular <= 1 + 1e-9
        for wheel in robot.drive.wheels:
            angle = plan.positions[wheel.steering.joint] if wheel.steering else 0.0
            across = (left + turn * wheel.x) * math.cos(angle) - (ahead - turn * wheel.y) * math.sin(angle)
            assert across == pytest.approx(0, abs=1e-7)
            assert not wheel.steering or abs(angle) <= joints[wheel.steering.joint].upper
            assert abs(plan.velocities[wheel.joint]) <= joints[wheel.joint].velocity_limit + 1e-9


def test_wheels_that_all_steer_a_quarter_turn_crab_sideways(rover):
    corners = [
        replace(wheel, steering=replace(wheel.steering, lower=-math.pi / 2, upper=math.pi / 2))
        for wheel in rover.drive.wheels
        if wheel.steering
    ]
    crab = replace(rover, drive=replace(rover.drive, wheels=tuple(corners), holonomic=True))
    plan = plan_twist(crab, -0.3, 0.3, 0)
    assert list(plan.positions.values()) == pytest.approx([-math.pi / 4] * 4)
    assert list(plan.velocities.values()) == pytest.approx([-math.hypot(0.3, 0.3) / 0.15] * 4)


def test_mecanum_wheels_follow_the_textbook_law(platform):
    u, v, w = 0.3, -0.2, 0.5
    turn = w * (0.36 + 0.40) / 2
    rims = {
        "front_left": u - v - turn,
        "front_right": u + v + turn,
        "rear_left": u + v - turn,
        "rear_right": u - v + turn,
    }
    expected = {f"{name}_wheel_joint": rim / 0.08 for name, rim in rims.items()}
    assert plan_twist(platform, u, v, w).velocities == pytest.approx(expected)


def test_a_wheel_at_its_velocity_limit_slows_the_whole_twist(skid):
    share = 18 * 0.11 / (4 + 2 * 1.5 * 0.22)
    assert plan_twist(skid, 4, 1, 2).twist == pytest.approx((4 * share, 0, 2 * share))


def test_a_unicycle_takes_any_turn_and_a_bicycle_none_tighter_than_its_steering(driven):
    assert plan_twist(driven("puck", "unicycle"), 0.1, 1, 9).twist == (0.1, 0, 9)
    bicycle = driven("puck", {"type": "bicycle", "wheelbase": 0.3, "max_steering": 0.5})
    assert plan_twist(bicycle, -1, 0, 9).twist == pytest.approx((-1, 0, math.tan(0.5) / 0.3))
    assert plan_twist(bicycle, 0, 0, 9).twist == (0, 0, 0)


def test_the_root_of_a_car_swings_out_when_it_is_ahead_of_the_rear_axle(buggy):
    robot = replace(buggy, drive=replace(buggy.drive, centre=(-0.3, 0.0)))
    assert plan_twist(robot, 1, 0, 0.5).twist == pytest.approx((1, 0.15, 0.5))
