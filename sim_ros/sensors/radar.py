"""A radar's topic: a cloud, which RViz draws. `radar_msgs` is not part of a ROS install."""

from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.sensors.radar import Radar
from sim_ros import messages
from sim_ros.messages import Message
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.radar import RadarReading

FIELDS = ("x", "y", "z", "intensity", "range", "azimuth", "elevation", "velocity", "rcs")
DETECTION = np.dtype([(name, "<f4") for name in FIELDS])


def channels(sensor: Radar, frame: str) -> list[Channel]:
    def build(reading: "RadarReading") -> Message:
        place = reading.ranges, reading.azimuths, reading.elevations, reading.velocities
        rows = np.column_stack([reading.points(), reading.snr_db, *place, reading.cross_sections_db])
        return messages.point_cloud(header(reading.time, frame), rows.astype("<f4").ravel().view(DETECTION))

    return [Channel(sensor.topic or sensor.name, messages.PointCloud2, build)]
