"""Launch arguments, and the command that the launch files run."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch.action import Action
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, UnsetLaunchConfiguration
from launch.conditions import evaluate_condition_expression
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from sim_ros.settings import HELP

Arguments = Mapping[str, tuple[str, str]]  # the default and the description of each

POSE = ("x", "y", "z", "roll", "pitch", "yaw")
# An include's arguments stay set after it, so a second would inherit the first one's. These, ours by name, are unset.
ENTITY: Arguments = {
    "entity_file": ("", "A URDF, xacro or SDF file to spawn."),
    "entity_topic": ("", "Spawn from this latched topic, such as robot_description, and start no state publisher."),
    "entity_xacro_args": ("", "For entity_file: NAME:=VALUE, with spaces between."),
    "entity_name": ("", "Its name; empty takes that in the description."),
    "entity_namespace": ("", "The namespace of its topics and nodes, and so the prefix of its frames."),
    "entity_x": ("", "Its position in metres. With no position, it goes to the nearest free place to the origin."),
    "entity_y": ("", "Its position in metres; empty is 0 if entity_x or entity_z is given."),
    "entity_z": ("", "Its root link's height in metres; empty sets it down on the ground."),
    **{f"entity_{angle}": ("0", "Its orientation in radians.") for angle in POSE[3:]},
    "entity_controllers": (
        "",
        "Its controller manager's parameter file, in place of those that the description names.",
    ),
}
COMPANIONS: Arguments = {
    "start_state_publisher": ("true", "Start robot_state_publisher for each robot that comes from a file."),
    "start_controller_manager": ("true", "Start ros2_control_node for each robot that has <ros2_control>."),
    "namespaced_tf": ("false", HELP["namespaced_tf"]),
}


def described(arguments: Arguments, start: Callable[[LaunchContext], list[Action]]) -> LaunchDescription:
    """A launch description whose arguments' defaults do not reach the file that includes it."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    used_up = [UnsetLaunchConfiguration(name) for name in arguments if name in ENTITY]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start)]), *used_up])


def is_on(context: LaunchContext, name: str) -> bool:
    return evaluate_condition_expression(context, [LaunchConfiguration(name)])


def full_namespace(context: LaunchContext, namespace: str) -> str:
    """Under any that the including file has pushed."""
    return (
        make_namespace_absolute(prefix_namespace(context.launch_configurations.get("ros_namespace"), namespace)) or "/"
    )


def grouser_command() -> list[str]:
    """The installed command, on the active virtual environment's Python if there is one, or else on colcon's."""
    script = str(Path(get_package_prefix("grouser"), "lib", "grouser", "grouser"))
    environment = os.environ.get("VIRTUAL_ENV")
    return [str(Path(environment, "bin", "python")), "-m", "sim_tools"] if environment else [script]
