"""A lidar's topic."""

from typing import TYPE_CHECKING

import numpy as np

from sim_core.description.sensors.lidar import Lidar
from sim_ros import messages
from sim_ros.messages import Message
from sim_ros.sensors.channel import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.lidar import LidarReading


def channels(sensor: Lidar, frame: str) -> list[Channel]:
    def build(reading: "LidarReading") -> Message:
        return messages.LaserScan(
            header=header(reading.time, frame),
            angle_min=sensor.first_angle,
            angle_max=sensor.first_angle + (sensor.samples - 1) * sensor.angle_step,
            angle_increment=sensor.angle_step,
            time_increment=0.0,  # every ray is cast at the stamp
            scan_time=1.0 / sensor.rate,
            range_min=sensor.min_range,
            range_max=sensor.max_range,
            ranges=reading.ranges[0].astype(np.float32),
            intensities=np.empty(0, np.float32),
        )

    return [Channel(sensor.topic or sensor.name, messages.LaserScan, build)]
