"""The message of a sensor that gives one distance."""

from typing import TYPE_CHECKING

from sim_core.description.sensors.ranger import Ranger
from sim_ros.messages import Message, message_class
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.ranging import RangeReading

Range = message_class("sensor_msgs/msg/Range")


def range_channel(sensor: Ranger, frame: str, radiation: int) -> Channel:
    def build(reading: "RangeReading") -> Message:
        return Range(
            header=header(reading.time, frame),
            radiation_type=radiation,
            field_of_view=sensor.field_of_view,
            min_range=sensor.min_range,
            max_range=sensor.max_range,
            range=reading.range,
            variance=reading.variance,
        )

    return Channel(sensor.topic or sensor.name, Range, build)
