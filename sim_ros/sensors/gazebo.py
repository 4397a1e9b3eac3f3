"""A sensor's topics as Gazebo has them, where its frame or its set of topics differs from ours."""

from dataclasses import replace
from functools import partial
from typing import Any

from sim_core.description import data
from sim_core.description.gazebo_names import filled
from sim_core.description.sensors.camera import Camera
from sim_core.description.sensors.lidar import Lidar
from sim_core.description.sensors.odometry import Odometry
from sim_ros.sensors import camera, channels_of, odometry
from sim_ros.sensors.channels import Channel


def gazebo_channels(sensor: data.Sensor, robot: data.Robot) -> list[Channel]:
    """For one that has a frame in Gazebo. The project puts that frame on tf, as it had to there."""
    if isinstance(sensor, Odometry):
        return odometry.gazebo_channels(sensor, robot.name)
    frame = filled(sensor.gazebo_frame or "", robot.name).replace("::", "/")
    if isinstance(sensor, Camera):
        # gz-sensors' cloud has x ahead whatever its frame, which is of use only if that frame has x ahead too.
        is_optical = sensor.optical_frame == frame and any(link.name == frame for link in robot.links)
        own = replace(sensor, frame=frame, optical_frame=frame)
        return camera.channels(own, frame, cloud_is_optical=is_optical or not sensor.scoped_name)
    if isinstance(sensor, Lidar) and sensor.scoped_name:
        return _scan_and_cloud(sensor, frame)
    return channels_of(sensor, frame)


def _scan_and_cloud(lidar: Lidar, frame: str) -> list[Channel]:
    """gz-sim gives both. Of several channels, ros_gz_bridge makes a scan of the middle one."""
    topic = lidar.topic or lidar.name
    if not lidar.layout:
        return [
            *channels_of(lidar, frame),
            *channels_of(replace(lidar, layout="velodyne", topic=f"{topic}/points"), frame),
        ]
    (scan,) = channels_of(replace(lidar, layout=None, topic=topic.removesuffix("/points")), frame)
    return [*channels_of(lidar, frame), replace(scan, build=partial(_of_middle_channel, scan))]


def _of_middle_channel(scan: Channel, reading: Any) -> Any:
    middle = slice(len(reading.ranges) // 2, None)
    return scan.build(replace(reading, ranges=reading.ranges[middle], intensities=reading.intensities[middle]))
