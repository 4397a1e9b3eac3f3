"""In place of gazebo_ros's file of this name."""

from launch import LaunchDescription
from sim_ros.launching.gazebo import in_place_of_gazebo


def generate_launch_description() -> LaunchDescription:
    return in_place_of_gazebo("classic")
