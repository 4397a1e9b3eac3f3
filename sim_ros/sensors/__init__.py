"""Sensors' topics: how the readings of each type become messages."""

from sim_core.description.data import Sensor
from sim_ros.sensors import camera, channels, lidar, odometry, plugin


def channels_of(sensor: Sensor, frame: str) -> list[channels.Channel]:
    """From the function in `channels` that is named after its type, unless the type has a module of its own."""
    module = {"camera": camera, "lidar": lidar, "odometry": odometry, "plugin": plugin}.get(sensor.type)
    return (module.channels if module else getattr(channels, sensor.type))(sensor, frame)  # type: ignore[no-any-return]
