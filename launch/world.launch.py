"""Start the simulator and the nodes of the world's robots, and spawn one more if entity_file or entity_topic is set."""

import json
import subprocess
from dataclasses import asdict

from launch.actions import Shutdown
from launch.events.process import ProcessExited
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import Action, LaunchContext, LaunchDescription
from sim_ros.control_settings import CONTROL_HELP, ControlSettings
from sim_ros.launching.arguments import COMPANIONS, ENTITY, described, full_namespace, grouser_command, is_on
from sim_ros.launching.companions import Choices
from sim_ros.launching.spawning import spawn_entity
from sim_ros.settings import HELP, Settings

DEFAULTS = asdict(Settings()) | asdict(ControlSettings())
PARAMETERS = {name: default for name, default in DEFAULTS.items() if name != "link_tf"}
ARGUMENTS = {
    "world": ("dunes", "A YAML or SDF world file, or the name of a shipped world."),
    "viewer": ("true", "Serve the viewer on 127.0.0.1."),
    "speed": ("1", "Simulated seconds per second of the wall clock, or max."),
    "namespace": ("", "The namespace of every node and of every topic but /clock, /tf and /tf_static."),
    **{name: (str(default).lower(), (HELP | CONTROL_HELP)[name]) for name, default in PARAMETERS.items()},
}


def end_launch(event: ProcessExited, context: LaunchContext) -> Action | None:
    if context.is_shutdown:  # launch_ros fails at a second Shutdown
        return None
    if event.returncode != 0:
        raise RuntimeError("the simulator failed; its message is above")
    return Shutdown(reason="the simulator ended")


def start_nodes(context: LaunchContext) -> list[Action]:
    world, namespace, speed = (context.launch_configurations[name] for name in ("world", "namespace", "speed"))
    namespace, command = full_namespace(context, namespace), grouser_command()
    robots = subprocess.run([*command, "robots", world, namespace], capture_output=True, text=True)
    if robots.returncode != 0:
        raise RuntimeError(robots.stderr.strip())

    viewer = "--viewer" if is_on(context, "viewer") else "--no-viewer"
    parameters = {
        name: ParameterValue(LaunchConfiguration(name), value_type=str if isinstance(default, str) else None)
        for name, default in PARAMETERS.items()
    }
    simulator = Node(
        executable=command[0],
        arguments=[*command[1:], "run", world, "--bus", "rclpy", "--no-link-tf", "--speed", speed, viewer],
        exec_name="grouser",
        namespace=namespace,
        parameters=[parameters],
        output="screen",
        on_exit=end_launch,
    )
    nodes = Choices.of(context).nodes(json.loads(robots.stdout.splitlines()[-1]))
    return [*nodes, simulator, *spawn_entity(context)]


def generate_launch_description() -> LaunchDescription:
    return described({**ARGUMENTS, **ENTITY, **COMPANIONS}, start_nodes)
