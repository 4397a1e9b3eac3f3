"""Start a digital twin beside a robot that is already running."""

from dataclasses import asdict

from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription
from sim_ros.launching.arguments import described, full_namespace, grouser_command
from sim_ros.twin_settings import TWIN_HELP, TwinSettings

DEFAULTS = asdict(TwinSettings())
ARGUMENTS = {
    "world": ("dunes", "The robot, the map and a first guess at the soil: a world file, or a shipped world's name."),
    "namespace": ("", "The namespace of the node and of every topic but /diagnostics."),
    **{name: (str(default), TWIN_HELP[name]) for name, default in DEFAULTS.items()},
}


def start_twin(context: LaunchContext) -> list[Action]:
    world, namespace = (context.launch_configurations[name] for name in ("world", "namespace"))
    command = grouser_command()
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=str if isinstance(default, str) else None)
        for name, default in DEFAULTS.items()
    }
    twin = Node(
        executable=command[0],
        arguments=[*command[1:], "twin", world, "--bus", "rclpy"],
        exec_name="grouser_twin",
        namespace=full_namespace(context, namespace),
        parameters=[parameters],
        output="screen",
    )
    return [twin]


def generate_launch_description() -> LaunchDescription:
    return described(ARGUMENTS, start_twin)
