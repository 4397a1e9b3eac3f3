"""In place of gazebo_ros's file of this name. The project's own `spawn_entity.py` then reaches Grouser."""

from launch import LaunchDescription
from sim_ros.launching.gazebo import in_place_of_gazebo


def generate_launch_description() -> LaunchDescription:
    return in_place_of_gazebo("classic")
