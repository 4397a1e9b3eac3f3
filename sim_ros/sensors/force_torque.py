"""A force-torque sensor's topic."""

from typing import TYPE_CHECKING

from sim_core.description.data import Sensor
from sim_ros.messages import Message, Vector3, Wrench, WrenchStamped
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.bumper import BumperReading
    from sim_core.sensors.force_torque import WrenchReading


def wrench_channel(topic: str, frame: str) -> Channel:
    def build(reading: "WrenchReading | BumperReading") -> Message:
        return WrenchStamped(header(reading.time, frame), Wrench(Vector3(*reading.force), Vector3(*reading.torque)))

    return Channel(topic, WrenchStamped, build)


def channels(sensor: Sensor, frame: str) -> list[Channel]:
    return [wrench_channel(sensor.topic or sensor.name, frame)]
