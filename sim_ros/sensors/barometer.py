"""A barometer's topic."""

from typing import TYPE_CHECKING

from sim_core.description.sensors.barometer import Barometer
from sim_ros.messages import Message, message_class
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.barometer import BarometerReading

FluidPressure = message_class("sensor_msgs/msg/FluidPressure")


def channels(sensor: Barometer, frame: str) -> list[Channel]:
    variance = sensor.flaws.variance(1 / sensor.rate)

    def build(reading: "BarometerReading") -> Message:
        return FluidPressure(header(reading.time, frame), reading.pressure, variance)

    return [Channel(sensor.topic or sensor.name, FluidPressure, build)]
