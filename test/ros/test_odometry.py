import math

import numpy as np
import pytest

from sim_core.description.drive_data import Drive, Wheel
from sim_ros.odometry import WheelOdometry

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
