"""Add a robot or model to a running world, from a file or, by default, from the topic robot_description."""

from functools import partial

from launch import LaunchDescription
from sim_ros.launching.arguments import COMPANIONS, ENTITY, described
from sim_ros.launching.spawning import spawn_entity


def generate_launch_description() -> LaunchDescription:
    return described({**ENTITY, **COMPANIONS}, partial(spawn_entity, default_topic="robot_description"))
