"""An IMU's topic."""

from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.sensors.imu import Imu
from sim_ros import messages
from sim_ros.messages import Message, Quaternion, Vector3
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.imu import ImuReading

IDENTITY = np.eye(3).ravel()


def channels(sensor: Imu, frame: str) -> list[Channel]:
    def build(reading: "ImuReading") -> Message:
        return messages.Imu(
            header=header(reading.time, frame),
            orientation=Quaternion(*reading.orientation),
            orientation_covariance=0.0 * IDENTITY,
            angular_velocity=Vector3(*reading.angular_velocity),
            angular_velocity_covariance=IDENTITY * sensor.gyroscope_noise**2,
            linear_acceleration=Vector3(*reading.linear_acceleration),
            linear_acceleration_covariance=IDENTITY * sensor.accelerometer_noise**2,
        )

    return [Channel(sensor.topic or sensor.name, messages.Imu, build)]
