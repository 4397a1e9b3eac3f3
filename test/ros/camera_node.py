"""An ordinary rclpy node that listens to a camera, and prints a report."""

import json
import struct
from importlib.util import find_spec

from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from sim_ros.testing import Client

client = Client(timeout=120)
wanted = dict.fromkeys(("image_raw", "depth/image_raw", "normals/image_raw", "segmentation/labels"), Image)
wanted |= {"camera_info": CameraInfo, "points": PointCloud2}
heard = {}
for topic, kind in wanted.items():
    client.node.create_subscription(
        kind, f"eye/{topic}", lambda message, topic=topic: heard.update({topic: message}), qos_profile_sensor_data
    )
client.spin_until(lambda: len(heard) == len(wanted), lambda: f"{wanted.keys() - heard.keys()}")
report = {
    "encodings": [heard[topic].encoding for topic, kind in wanted.items() if kind is Image],
    "depth": struct.unpack_from("<f", heard["depth/image_raw"].data)[0],
    "k": list(heard["camera_info"].k),
}
if find_spec("tf2_ros"):  # PyPI's wheels lack it
    from tf2_ros import Buffer, TransformListener

    buffer, query = Buffer(), ("world", heard["points"].header.frame_id, Time())
    listener = TransformListener(buffer, client.node)
    client.spin_until(lambda: buffer.can_transform(*query), buffer.all_frames_as_yaml)
    report["height"] = buffer.lookup_transform(*query).transform.translation.z
print(json.dumps(report))
