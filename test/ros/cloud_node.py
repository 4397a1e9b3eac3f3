"""Waits for a cloud on each of the topics that it is given, and reports on it as JSON."""

import json
import sys
from functools import partial

import numpy as np
import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import PointCloud2, PointField

KINDS = {PointField.UINT8: "u1", PointField.UINT16: "u2", PointField.FLOAT32: "f4"}
report = {}


def column(cloud, name):
    field = next(field for field in cloud.fields if field.name == name)
    return np.ndarray(cloud.height * cloud.width, KINDS[field.datatype], cloud.data, field.offset, cloud.point_step)


def note(topic, cloud):
    report[topic] = {"farthest_x": float(column(cloud, "x").max()), "rings": np.unique(column(cloud, "ring")).tolist()}


rclpy.init()
node = rclpy.create_node("cloud_reader")
for topic in sys.argv[1:]:
    node.create_subscription(PointCloud2, topic, partial(note, topic), qos_profile_sensor_data)
while len(report) < len(sys.argv[1:]):
    rclpy.spin_once(node)
print(json.dumps(report))
