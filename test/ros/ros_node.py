"""An ordinary rclpy node, which the tests run in a process of its own.

It drives the robot forwards, listens to every topic as a reliable and as a best-effort subscriber, and prints a report.
"""

import argparse
import json
from importlib.util import find_spec

from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState, LaserScan
from std_msgs.msg import String

from sim_ros.testing import Client

parser = argparse.ArgumentParser()
parser.add_argument("--distance", type=float, default=0.5, help="drive until the robot is this far along x")
parser.add_argument("--namespace", default="")
parser.add_argument("--command-topic", default="cmd_vel")
parser.add_argument("--stamped", action="store_true")
options = parser.parse_args()

streams = {"/clock": Clock, "joint_states": JointState, "odom": Odometry, "ground_truth": Odometry}
streams |= {"imu": Imu, "scan": LaserScan}
latched = {"robot_description": String}
if find_spec("tf2_msgs"):  # PyPI's wheels lack it
    from tf2_msgs.msg import TFMessage

    streams["/tf"] = latched["/tf_static"] = TFMessage

client = Client(options.namespace, timeout=120)
node, spin_until = client.node, client.spin_until
wanted = {(topic, "reliable"): (kind, 10) for topic, kind in streams.items()}
wanted |= {(topic, "best effort"): (kind, qos_profile_sensor_data) for topic, kind in streams.items()}
late_joiner = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
wanted |= {(topic, "reliable"): (kind, late_joiner) for topic, kind in latched.items()}
heard = {}
subscriptions = {
    key: node.create_subscription(kind, key[0], lambda message, key=key: heard.update({key: message}), qos)
    for key, (kind, qos) in wanted.items()
}

twist = Twist()
twist.linear.x = 0.5
command = TwistStamped(twist=twist) if options.stamped else twist


def last(topic):
    return heard[topic, "reliable"]


spin_until(lambda: len(heard) == len(wanted), lambda: f"{wanted.keys() - heard.keys()}")
for key, subscription in subscriptions.items():
    if key not in (("ground_truth", "reliable"), ("odom", "reliable")):
        node.destroy_subscription(subscription)
client.publish_until(
    options.command_topic, command, lambda: last("ground_truth").pose.pose.position.x > options.distance
)
spin_until(lambda: "grouser" in node.get_node_names(), node.get_node_names)

report = {
    "heard": sorted(heard),
    "published": dict(node.get_publisher_names_and_types_by_node("grouser", node.get_namespace())),
    "subscribed": dict(node.get_subscriber_names_and_types_by_node("grouser", node.get_namespace())),
    "true_x": last("ground_truth").pose.pose.position.x,
    "odom_speed": last("odom").twist.twist.linear.x,
    "joints": list(last("joint_states").name),
    "ranges": len(last("scan").ranges),
    "upward_acceleration": last("imu").linear_acceleration.z,
    "description": last("robot_description").data,
}
print(json.dumps(report))
client.close()
