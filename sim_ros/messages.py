"""ROS 2 messages, built from plain numbers, and their CDR encoding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_typestore

from sim_core.description import data

TYPES = get_typestore(Stores.ROS2_JAZZY)

Message = Any  # rosbags makes its classes at run time
Numbers = Sequence[float] | data.Floats


def message_class(name: str) -> Any:
    return TYPES.types[name]


def serialize(message: Message) -> bytes:
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


Clock = message_class("rosgraph_msgs/msg/Clock")
Header = message_class("std_msgs/msg/Header")
Imu = message_class("sensor_msgs/msg/Imu")
JointState = message_class("sensor_msgs/msg/JointState")
LaserScan = message_class("sensor_msgs/msg/LaserScan")
Odometry = message_class("nav_msgs/msg/Odometry")
Point = message_class("geometry_msgs/msg/Point")
Pose = message_class("geometry_msgs/msg/Pose")
PoseWithCovariance = message_class("geometry_msgs/msg/PoseWithCovariance")
Quaternion = message_class("geometry_msgs/msg/Quaternion")
String = message_class("std_msgs/msg/String")
TFMessage = message_class("tf2_msgs/msg/TFMessage")
Time = message_class("builtin_interfaces/msg/Time")
Transform = message_class("geometry_msgs/msg/Transform")
TransformStamped = message_class("geometry_msgs/msg/TransformStamped")
Twist = message_class("geometry_msgs/msg/Twist")
TwistStamped = message_class("geometry_msgs/msg/TwistStamped")
TwistWithCovariance = message_class("geometry_msgs/msg/TwistWithCovariance")
Vector3 = message_class("geometry_msgs/msg/Vector3")

NO_COVARIANCE = np.zeros(36)
IDENTITY = np.eye(3).ravel()


def stamp(time_ns: int) -> Message:
    return Time(*divmod(time_ns, 1_000_000_000))


def transform(header: Message, child: str, position: Numbers, quaternion: Numbers) -> Message:
    return TransformStamped(header, child, Transform(Vector3(*position), Quaternion(*quaternion)))


def odometry(
    header: Message, child: str, position: Numbers, quaternion: Numbers, linear: Numbers, angular: Numbers
) -> Message:
    """The pose is in the header's frame, and the velocities are in the child's."""
    pose = Pose(Point(*position), Quaternion(*quaternion))
    twist = Twist(Vector3(*linear), Vector3(*angular))
    return Odometry(header, child, PoseWithCovariance(pose, NO_COVARIANCE), TwistWithCovariance(twist, NO_COVARIANCE))


def imu(header: Message, sensor: data.Imu, reading: Any) -> Message:
    return Imu(
        header=header,
        orientation=Quaternion(*reading.orientation),
        orientation_covariance=NO_COVARIANCE[:9],
        angular_velocity=Vector3(*reading.angular_velocity),
        angular_velocity_covariance=IDENTITY * sensor.gyroscope_noise**2,
        linear_acceleration=Vector3(*reading.linear_acceleration),
        linear_acceleration_covariance=IDENTITY * sensor.accelerometer_noise**2,
    )


def laser_scan(header: Message, sensor: data.Lidar, reading: Any) -> Message:
    return LaserScan(
        header=header,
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
