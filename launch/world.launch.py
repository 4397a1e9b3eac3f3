"""Start the simulator beside one robot_state_publisher for each robot.

`ros2 launch` runs this on the system's Python, so it leaves reading the world to the `grouser` command.
"""

import json
import os
import subprocess
from dataclasses import asdict
from pathlib import Path

from ament_index_python.packages import get_package_prefix
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription
from sim_ros.settings import HELP, Settings

PARAMETERS = {name: default for name, default in asdict(Settings()).items() if name != "link_tf"}


def grouser_command() -> list[str]:
    """The installed command, on the active virtual environment's Python if there is one, or else on colcon's."""
    script = str(Path(get_package_prefix("grouser"), "lib", "grouser", "grouser"))
    environment = os.environ.get("VIRTUAL_ENV")
    return [str(Path(environment, "bin", "python")), "-m", "sim_tools"] if environment else [script]


def end_launch(event: ProcessExited, context: LaunchContext) -> Action:
    if event.returncode != 0 and not context.is_shutdown:
        raise RuntimeError("the simulator failed; its message is above")
    return Shutdown(reason="the simulator ended")


def start_nodes(context: LaunchContext) -> list[Action]:
    world, namespace, speed = (context.launch_configurations[name] for name in ("world", "namespace", "speed"))
    command = grouser_command()
    robots = subprocess.run([*command, "robots", world], capture_output=True, text=True)
    if robots.returncode != 0:
        raise RuntimeError(robots.stderr.strip())

    viewer = "--viewer" if evaluate_condition_expression(context, [LaunchConfiguration("viewer")]) else "--no-viewer"
    simulator = Node(
        executable=command[0],
        arguments=[*command[1:], "run", world, "--bus", "rclpy", "--no-link-tf", "--speed", speed, viewer],
        exec_name="grouser",
        namespace=namespace,
        parameters=[{name: LaunchConfiguration(name) for name in PARAMETERS}],
        output="screen",
        on_exit=end_launch,
    )
    publishers = [
        Node(
            package="robot_state_publisher",
            executable="robot_state_publisher",
            namespace=f"{namespace}/{prefix}".strip("/"),
            parameters=[
                {
                    "robot_description": ParameterValue(urdf, value_type=str),
                    "frame_prefix": ParameterValue(prefix, value_type=str),
                    "use_sim_time": True,
                    # Pass on every joint state. Thinned to the default 20 Hz, tf would trail the sensors by 50 ms.
                    "ignore_timestamp": True,
                }
            ],
        )
        for prefix, urdf in json.loads(robots.stdout.splitlines()[-1]).items()
    ]
    return [*publishers, simulator]


def generate_launch_description() -> LaunchDescription:
    arguments = {
        "world": ("dunes", "A world file, or the name of a shipped world."),
        "viewer": ("true", "Serve the viewer on 127.0.0.1."),
        "speed": ("1", "Simulated seconds per second of the wall clock, or max."),
        "namespace": ("", "The namespace of every node and of every topic but /clock, /tf and /tf_static."),
        **{name: (str(default).lower(), HELP[name]) for name, default in PARAMETERS.items()},
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start_nodes)])
