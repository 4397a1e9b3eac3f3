"""A link's true pose and velocity, in the conventions of Gazebo's plug-ins."""

import math
from dataclasses import dataclass

import numpy as np
from transforms3d.quaternions import mat2quat, quat2mat

from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.odometry import Odometry
from sim_core.sensors.frame import Delivery, Pose, Reader
from sim_core.sensors.noise import draws


@dataclass(frozen=True, eq=False)
class OdometryReading:
    time: float  # s
    position: Floats  # m
    quaternion: Floats  # x, y, z and w
    linear_velocity: Floats  # m/s, in the sensor's `axes`
    angular_velocity: Floats  # rad/s


def _rotation(pose: Pose) -> Floats:
    return quat2mat(np.roll(pose.quaternion, 1))  # type: ignore[no-any-return]


def build_reader(sensor: Odometry, robot: data.Robot, parts: Assembly) -> Reader:
    stream = parts.stream_of(robot, sensor)

    def read(sample: Delivery) -> OdometryReading:
        pose = sample.pose
        position, rotation = pose.position, _rotation(pose)
        velocities = np.array([pose.linear_velocity, pose.angular_velocity])
        if sensor.reference:
            base = sample.frame.robot(robot).link_pose(sensor.reference)
            axes, velocities = _rotation(base), velocities - [base.linear_velocity, base.angular_velocity]
            position, rotation, velocities = (position - base.position) @ axes, axes.T @ rotation, velocities @ axes
        if sensor.axes == "own":
            velocities = velocities @ rotation
        elif sensor.axes == "heading":
            yaw, (x, y, _) = math.atan2(rotation[1, 0], rotation[0, 0]), velocities[0]
            ahead, left = math.cos(yaw) * x + math.sin(yaw) * y, math.cos(yaw) * y - math.sin(yaw) * x
            velocities = np.array([[ahead, left, 0.0], [0.0, 0.0, velocities[1] @ rotation[:, 2]]])
        if sensor.noise:
            velocities += sensor.noise * draws(stream, sample.step).standard_normal((2, 3))
        position = (position + sensor.shift[:3, 3]) * (1.0, 1.0, not sensor.flat)
        return OdometryReading(
            sample.time, position, np.roll(mat2quat(sensor.shift[:3, :3] @ rotation), -1), *velocities
        )

    return read
