"""An IMU's topic."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.sensors.imu import Imu
from sim_ros import messages
from sim_ros.messages import Header, Message, Numbers, Quaternion, Template, Vector3
from sim_ros.sensors.channel import Channel

if TYPE_CHECKING:
    from sim_core.sensors.imu import ImuReading

NO_TURN = 0.0, 0.0, 0.0, 1.0
NO_ESTIMATE = np.array([-1.0, *[0.0] * 8])


def channels(sensor: Imu, frame: str) -> list[Channel]:
    orientation_covariance = np.diag(np.square(sensor.orientation_noise)).ravel() if sensor.orientation else NO_ESTIMATE

    @cache
    def template(period: float) -> Template:
        parts = sensor.gyroscope, sensor.accelerometer
        spin, force = (np.diag([axis.variance(period) for axis in part.axes]).ravel() for part in parts)

        def message(stamp: Message, values: Numbers) -> Message:
            return messages.Imu(
                header=Header(stamp, frame),
                orientation=Quaternion(*values[:4]),
                orientation_covariance=orientation_covariance,
                angular_velocity=Vector3(*values[4:7]),
                angular_velocity_covariance=spin,
                linear_acceleration=Vector3(*values[7:]),
                linear_acceleration_covariance=force,
            )

        return Template("10d", message)

    def build(reading: "ImuReading") -> bytes:
        orientation = NO_TURN if reading.orientation is None else reading.orientation.tolist()
        motion = *reading.angular_velocity.tolist(), *reading.linear_acceleration.tolist()
        return template(reading.period).fill(round(reading.time * 1e9), *orientation, *motion)

    return [Channel(sensor.topic or sensor.name, messages.Imu, build)]
