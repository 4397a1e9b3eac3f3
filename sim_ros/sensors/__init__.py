"""Sensors' topics: how the readings of each type become messages."""

from collections.abc import Callable
from typing import Any

from sim_ros.sensors import camera, channels, lidar

# By the sensor's type. Each takes the sensor's description, and the name of its tf frame.
CHANNELS: dict[str, Callable[[Any, str], list[channels.Channel]]] = {
    "barometer": channels.barometer,
    "bumper": channels.bumper,
    "camera": camera.channels,
    "encoder": channels.encoder,
    "force_torque": channels.force_torque,
    "gnss": channels.gnss,
    "imu": channels.imu,
    "infrared": channels.ranger,
    "lidar": lidar.channels,
    "magnetometer": channels.magnetometer,
    "radar": channels.radar,
    "rfid": channels.rfid,
    "sonar": channels.ranger,
}
