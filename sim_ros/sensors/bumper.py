"""A bumper's topics. ROS has no standard message for contact: Gazebo's two are in packages that come with Gazebo."""

from sim_core.description.sensors.bumper import Bumper
from sim_ros.messages import message_class
from sim_ros.sensors.channel import Channel
from sim_ros.sensors.force_torque import wrench_channel

Bool = message_class("std_msgs/msg/Bool")


def channels(sensor: Bumper, frame: str) -> list[Channel]:
    topic = sensor.topic or sensor.name
    return [wrench_channel(topic, frame), Channel(f"{topic}/touched", Bool, lambda reading: Bool(reading.touched))]
