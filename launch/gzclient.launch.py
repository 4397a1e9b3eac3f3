"""In place of gazebo_ros's file of this name. It starts nothing, since the simulator serves the viewer."""

from launch import LaunchDescription
from sim_ros.launching.gazebo import in_place_of_gazebo


def generate_launch_description() -> LaunchDescription:
    return in_place_of_gazebo()
