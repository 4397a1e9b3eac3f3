"""An IMU's topic."""

from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.data import Floats
from sim_core.description.sensors.imu import Imu
from sim_ros import messages
from sim_ros.messages import Message, Quaternion, Vector3
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.imu import ImuReading

NO_TURN = 0.0, 0.0, 0.0, 1.0
NO_ESTIMATE = np.array([-1.0, *[0.0] * 8])


def channels(sensor: Imu, frame: str) -> list[Channel]:
    orientation_covariance = np.diag(np.square(sensor.orientation_noise)).ravel() if sensor.orientation else NO_ESTIMATE

    @cache
    def covariances(period: float) -> list[Floats]:
        parts = sensor.gyroscope, sensor.accelerometer
        return [np.diag([axis.variance(period) for axis in part.axes]).ravel() for part in parts]

    def build(reading: "ImuReading") -> Message:
        spin_covariance, force_covariance = covariances(reading.period)
        return messages.Imu(
            header=header(reading.time, frame),
            orientation=Quaternion(*(NO_TURN if reading.orientation is None else reading.orientation)),
            orientation_covariance=orientation_covariance,
            angular_velocity=Vector3(*reading.angular_velocity),
            angular_velocity_covariance=spin_covariance,
            linear_acceleration=Vector3(*reading.linear_acceleration),
            linear_acceleration_covariance=force_covariance,
        )

    return [Channel(sensor.topic or sensor.name, messages.Imu, build)]
