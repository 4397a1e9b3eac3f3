"""A magnetometer's topic."""

from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.sensors.magnetometer import Magnetometer
from sim_ros.messages import Message, Vector3, message_class
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.magnetometer import MagnetometerReading

MagneticField = message_class("sensor_msgs/msg/MagneticField")


def channels(sensor: Magnetometer, frame: str) -> list[Channel]:
    covariance = np.diag([axis.variance(1 / sensor.rate) for axis in sensor.axes]).ravel()

    def build(reading: "MagnetometerReading") -> Message:
        return MagneticField(header(reading.time, frame), Vector3(*reading.field), covariance)

    return [Channel(sensor.topic or sensor.name, MagneticField, build)]
