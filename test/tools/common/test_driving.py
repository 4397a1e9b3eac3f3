import math

import numpy as np
import pytest

from sim_tools.common.driving import PathFollower, Progress


def test_pure_pursuit_of_a_circle_turns_at_the_speed_over_its_radius():
    radius, angles = 2.0, np.linspace(0.0, math.pi, 200)
    points = np.column_stack([radius * np.sin(angles), radius * (1.0 - np.cos(angles))]).tolist()
    assert PathFollower(points, 0.5, 10.0, 0.1, look_ahead=20).twist(0.0, 0.0, 0.0) == pytest.approx(
        (0.5, 0.5 / radius)
    )


def test_a_follower_that_looks_ahead_does_not_go_back_for_points_that_it_missed():
    follower = PathFollower([(0.1 * n, 0.0) for n in range(100)], 1.0, 10.0, 0.1, look_ahead=20)
    # It is 2 m beside the path, and steers for 2 m further along: an arc of radius (2^2 + 2^2) / (2 * 2).
    assert follower.twist(1.5, 2.0, 0.0) == pytest.approx((1.0, -0.5))


def test_a_follower_turns_as_fast_as_it_may_for_a_point_behind_and_stops_after_the_last():
    follower = PathFollower([(0.0, 0.0), (-3.0, -0.1)], 0.5, 0.7, 0.2)
    assert follower.twist(0.0, 0.0, 0.0) == (0.5, -0.7)
    assert follower.twist(-2.9, 0.0, 0.0) == (0.0, 0.0) and follower.arrived


def test_each_robot_is_stuck_once_its_last_seconds_hold_too_little_progress():
    progress, stuck_at = Progress(2.0), np.full(3, np.inf)
    for tick in range(1, 61):  # one drives on, one halts after 1 s, and one never moves
        progress.add(0.1, np.ones(3), np.array([1.0, tick <= 10, 0.0]))
        stuck_at = np.where(progress.is_stuck(0.225), np.minimum(stuck_at, 0.1 * tick), stuck_at)
    assert stuck_at == pytest.approx([np.inf, 2.6, 2.0])  # 0.4 m in the 2 s to 2.6 s is the first under 0.45 m


def test_a_robot_that_is_asked_for_nothing_is_not_stuck():
    progress = Progress(1.0)
    progress.add(2.0, 0.0, 0.0)
    assert progress.is_known and not progress.is_stuck(0.2)
