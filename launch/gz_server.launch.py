"""In place of ros_gz_sim's file of this name."""

from launch import LaunchDescription
from sim_ros.launching.gazebo import in_place_of_gazebo


def generate_launch_description() -> LaunchDescription:
    return in_place_of_gazebo("gz_server")
