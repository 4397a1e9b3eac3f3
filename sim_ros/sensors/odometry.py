"""The topics of a true pose, as Gazebo's plug-ins give it."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.gazebo_names import filled
from sim_core.description.sensors.odometry import Odometry
from sim_ros import messages, names
from sim_ros.messages import Message, Template
from sim_ros.sensors.channels import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.odometry import OdometryReading


def _odometry(template: Template, reading: "OdometryReading") -> bytes:
    values = np.concatenate([reading.position, reading.quaternion, reading.linear_velocity, reading.angular_velocity])
    return template.fill(round(reading.time * 1e9), *values.tolist())


def _transform(frames: tuple[str, str], reading: "OdometryReading") -> Message:
    placed = messages.Transform(messages.Vector3(*reading.position), messages.Quaternion(*reading.quaternion))
    return messages.TFMessage([messages.TransformStamped(header(reading.time, frames[0]), frames[1], placed)])


def _channels_in(sensor: Odometry, frames: tuple[str, str]) -> list[Channel]:
    claimed, topic = np.diag(sensor.variances).ravel(), sensor.topic or sensor.name
    covariances = {topic: 0.0 * claimed, sensor.covariance_topic or topic: claimed}
    return [
        Channel(name, messages.Odometry, partial(_odometry, messages.odometry_template(*frames, covariance)))
        for name, covariance in covariances.items()
    ]


def gazebo_channels(sensor: Odometry, model: str) -> list[Channel]:
    parent, child = (filled(name, model) for name in sensor.gazebo_frames or sensor.frames)
    transforms = Channel(sensor.tf_topic or "", messages.TFMessage, partial(_transform, (parent, child)))
    return _channels_in(sensor, (parent, child)) + [transforms] * bool(sensor.tf_topic)


def channels(sensor: Odometry, frame: str) -> list[Channel]:
    prefix, (parent, child) = frame.removesuffix(sensor.frame or ""), sensor.frames
    return _channels_in(sensor, (names.frame(parent, prefix), prefix + child))
