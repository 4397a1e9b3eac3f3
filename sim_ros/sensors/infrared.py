"""An infrared ranger's topic."""

from sim_core.description.sensors.ranger import Ranger
from sim_ros.sensors.channel import Channel
from sim_ros.sensors.ranges import Range, range_channel


def channels(sensor: Ranger, frame: str) -> list[Channel]:
    return [range_channel(sensor, frame, Range.INFRARED)]
