"""Where a robot reckons that it is, in the plane, from where it started."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from transforms3d.euler import quat2euler
from transforms3d.quaternions import mat2quat, quat2mat

from sim_core.description import data
from sim_core.description.data import Drive
from sim_core.description.geometry.spatial import Tree
from sim_core.description.geometry.transforms import from_quaternion
from sim_core.description.sensors.odometry import Odometry as TrueOdometry
from sim_core.rigid.control.drives import Twist, rolling, root_twist
from sim_ros.publishers.transforms import XYZW, pose_numbers

if TYPE_CHECKING:
    from sim_core.sensors.frame import Pose

NO_COVARIANCE = np.zeros(36)
# Nominal, as a drive controller's are: a filter takes a variance of zero for a perfect measurement.
NOMINAL_COVARIANCE = np.diag([0.001, 0.001, 0.001, 0.001, 0.001, 0.01]).ravel()


def chord(turn: float) -> complex:
    """The step along an arc that turns by this angle, over the step along a straight line of the same length."""
    return cmath.rect(math.sin(turn / 2) / (turn / 2), turn / 2) if turn else 1.0


class Odometry:
    """The root link's pose in the odom frame."""

    def __init__(self) -> None:
        self.twist: Twist = (0.0, 0.0, 0.0)  # the mean since the last update, in the root link's axes
        self._place = 0j  # x + iy
        self._yaw = 0.0

    @property
    def position(self) -> tuple[float, float, float]:
        return (self._place.real, self._place.imag, 0.0)

    @property
    def quaternion(self) -> tuple[float, float, float, float]:
        return (0.0, 0.0, math.sin(self._yaw / 2), math.cos(self._yaw / 2))

    def _advance(self, elapsed: float, ahead: float, left: float, turn: float) -> None:
        self._place += complex(ahead, left) * chord(turn) * cmath.rect(1.0, self._yaw)
        self._yaw += turn
        if elapsed > 0:  # not so after a time reset, or a move between two steps
            self.twist = (ahead / elapsed, left / elapsed, turn / elapsed)


class WheelOdometry(Odometry):
    """Dead reckoning by the motion that best fits what the wheels rolled. It drifts when they slip."""

    def __init__(self, drive: Drive, joint_names: Sequence[str]) -> None:
        super().__init__()
        self._drive = drive
        self._travels, self._headings = np.zeros((2, len(drive.wheels), len(joint_names)))  # from joint positions
        for row, wheel in enumerate(drive.wheels):
            self._travels[row, joint_names.index(wheel.joint)] = wheel.direction * wheel.radius
            if steering := wheel.steering:
                self._headings[row, joint_names.index(steering.joint)] = steering.direction
                # A wheel beside its steering axis rolls round it, and that moves the robot nowhere.
                self._travels[row] += steering.offset * self._headings[row]
        self._steers = bool(self._headings.any())
        self._straight_fit = self._fit([0.0] * len(drive.wheels))
        self._last: tuple[float, data.Floats] | None = None

    def update(self, time: float, joint_positions: data.Floats) -> None:
        if self._last is not None:
            then, before = self._last
            fit = self._straight_fit
            if self._steers:
                fit = self._fit((self._headings @ (joint_positions + before) / 2).tolist())
            ahead, left, turn = fit.dot(joint_positions - before).tolist()
            self._advance(time - then, *root_twist(self._drive, (ahead, left, turn)))
        self._last = (time, joint_positions.copy())

    def _fit(self, headings: list[float]) -> data.Floats:
        """The least-squares map from the joints' motion to the robot's. A steered wheel also does not move across."""
        wheels = list(zip(self._drive.wheels, headings, strict=True))
        rows = [rolling(wheel, angle) for wheel, angle in wheels]
        for wheel, angle in wheels:
            if wheel.steering:
                sine, cosine = math.sin(angle), math.cos(angle)
                rows.append((-sine, cosine, wheel.x * cosine + wheel.y * sine))
        return np.linalg.pinv(np.array(rows) * (1.0, float(self._drive.crabs), 1.0))[:, : len(wheels)] @ self._travels


class ExactOdometry(Odometry):
    """For a kinematic robot, which cannot slip and need have no wheels. `from_origin`: odom lies on the world."""

    def __init__(self, from_origin: bool = False) -> None:
        super().__init__()
        self._from_origin = from_origin
        self._last: tuple[float, complex, float] | None = None  # time, place and yaw in the world

    def update(self, time: float, pose: Pose) -> None:
        x, y, z, w = pose.quaternion
        place, yaw = complex(*pose.position[:2]), quat2euler((w, x, y, z))[2]
        if self._last is not None:
            then, last_place, last_yaw = self._last
            turn = math.remainder(yaw - last_yaw, math.tau)
            travel = (place - last_place) / cmath.rect(1.0, last_yaw) / chord(turn)
            self._advance(time - then, travel.real, travel.imag, turn)
        elif self._from_origin:
            self._place, self._yaw = place, yaw
        self._last = (time, place, yaw)


class Base:
    """The link that odometry is told of, and at whose starting pose the odom frame lies. It is fixed to the root."""

    def __init__(self, robot: data.Robot) -> None:
        tree, wanted = Tree(robot.root, robot.links, robot.joints), robot.drive_topics.base_frame
        self.link = wanted if wanted is not None and tree.chains.get(wanted) == () else robot.root
        self._mount = None if self.link == robot.root else tree.frames[self.link]

    def place(self, odometry: Odometry) -> tuple[Sequence[float], Sequence[float]]:
        """The root link's pose, for tf, where only the root can take a parent; and this link's pose and velocities."""
        ahead, left, turn = odometry.twist
        pose, linear, angular = (*odometry.position, *odometry.quaternion), (ahead, left, 0.0), (0.0, 0.0, turn)
        if self._mount is None:
            return pose, (*pose, *linear, *angular)
        axes, offset = self._mount[:3, :3], self._mount[:3, 3]
        x, y, z, w = odometry.quaternion
        position, rotation = (odometry.position - offset) @ axes, axes.T @ quat2mat((w, x, y, z))
        base = position + rotation @ offset, mat2quat(rotation @ axes)[XYZW]
        velocities = (linear + np.cross(angular, offset)) @ axes, np.array(angular) @ axes
        return (*position, *mat2quat(rotation)[XYZW]), np.concatenate([*base, *velocities]).tolist()


class TruePose:
    """The root link in the frame of a true odometry, so that tf agrees with its messages."""

    def __init__(self, robot: data.Robot, sensor: TrueOdometry) -> None:
        self._sensor = sensor
        self._to_root = np.linalg.inv(Tree(robot.root, robot.links, robot.joints).frames[sensor.frames[1]])

    def place(self, root: Pose) -> list[float]:
        pose = from_quaternion(root.quaternion, root.position) @ self._sensor.origin
        pose[2, 3] *= not self._sensor.flat
        return pose_numbers(pose @ self._to_root)
