"""Dead reckoning from wheel angles, as diff_drive_controller does it. It drifts when the wheels slip."""

import math
from collections.abc import Sequence

import numpy as np

from sim_core.description import data
from sim_core.description.drive_data import Drive


class WheelOdometry:
    def __init__(self, drive: Drive, joint_names: Sequence[str]) -> None:
        self.x = self.y = self.yaw = 0.0  # in the odom frame, which is where the robot started
        self.linear = self.angular = 0.0  # the mean since the last update, m/s and rad/s
        left, right = np.zeros((2, len(joint_names)))
        for side, wheels in ((left, drive.left), (right, drive.right)):
            for wheel in wheels:
                side[joint_names.index(wheel.joint)] = wheel.direction * wheel.radius / len(wheels)
        self._angles_to_travel = np.array([(left + right) / 2, (right - left) / drive.separation])
        self._last: tuple[float, float, float] | None = None  # time, distance rolled, angle turned

    def update(self, time: float, joint_positions: data.Floats) -> None:
        rolled, turned = (self._angles_to_travel @ joint_positions).tolist()
        if self._last is not None:
            elapsed, distance, turn = time - self._last[0], rolled - self._last[1], turned - self._last[2]
            # The exact arc, by its chord, which points along the mean heading.
            chord = distance * math.sin(turn / 2) / (turn / 2) if turn else distance
            self.x += chord * math.cos(self.yaw + turn / 2)
            self.y += chord * math.sin(self.yaw + turn / 2)
            self.yaw += turn
            self.linear, self.angular = distance / elapsed, turn / elapsed
        self._last = (time, rolled, turned)

    @property
    def position(self) -> tuple[float, float, float]:
        return (self.x, self.y, 0.0)

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        return (0.0, 0.0, math.sin(self.yaw / 2), math.cos(self.yaw / 2))
