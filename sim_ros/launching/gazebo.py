"""Launch descriptions that take the arguments of ros_gz's and gazebo_ros's own."""

import os
import shlex
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from launch.action import Action
from launch.actions import OpaqueFunction
from launch.launch_context import LaunchContext
from launch.launch_description import LaunchDescription
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from sim_ros.launching.arguments import Arguments, described, is_on
from sim_ros.launching.companions import Choices
from sim_ros.launching.overlay import SOIL, overlay
from sim_ros.launching.simulator import simulator

OURS: Arguments = {
    "soil": (os.environ.get(SOIL, ""), "Make the SDF world's ground soft, with this soil, such as dry_sand."),
    "viewer": ("true", "Serve the viewer on 127.0.0.1."),
    "grouser_args": ("", "More options of `grouser run`, such as --lockstep."),
}
GZ_SIM: Arguments = {
    "gz_args": ("", "As for `gz sim`: a world, and -r to start it running. The world may be Grouser's YAML."),
    "ign_args": ("", "The older name of gz_args."),
}
GZ_SERVER: Arguments = {
    "world_sdf_file": ("", "The world; empty is level ground."),
    "world_sdf_string": ("", "The world's SDF itself, if there is no file."),
}
CLASSIC: Arguments = {
    "world": ("", "An SDF or YAML world; empty is level ground."),
    "pause": ("false", "Start paused."),
    "gui": ("true", "Serve the viewer, as `viewer` does."),
    "extra_gazebo_args": ("", "As for gzserver. A world and --pause count."),
}
BRIDGE: Arguments = {
    "config_file": ("", "The bridge's YAML file."),
    "bridge_name": ("ros_gz_bridge", "The name of its node."),
    "namespace": ("", "Its namespace."),
}
SPAWN: Arguments = {
    **{name: ("", "As for ros_gz_sim's `create`.") for name in ("file", "model_string", "topic", "entity_name")},
    "allow_renaming": ("false", "Take another name if this one is in use."),
    **{name: ("0", "Of its pose, in metres or radians.") for name in "xyzRPY"},
}
# It holds a command for ever, its physics waits for its topics, and it does not hurry after a slow step.
GAZEBOS_WAYS = ("--cmd-vel-timeout=0", "--max-lag=0.2", "--overrun=slip")
# The options that a value follows, other than a number.
GZ_VALUED = {
    *("--gui-config", "--network-role", "--physics-engine", "--playback", "--record-path", "--record-topic"),
    *(f"--render-engine{part}{api}" for part in ("", "-gui", "-server") for api in ("", "-api-backend")),
}
CLASSIC_VALUED = {
    *("-s", "--server-plugin", "-g", "--gui-client-plugin", "-e", "--physics", "-o", "--profile", "-p", "--play"),
    *("--record_encoding", "--record_path", "--record_filter", "--params-file"),
}


def split_command(line: str, valued: Collection[str]) -> tuple[str, set[str]]:
    """The world, if any, and the options that are set, with those of one letter parted as in -rs."""
    world, options, words = "", set(), iter(shlex.split(line.partition("--ros-args")[0]))
    for word in words:
        if word in valued:
            next(words, None)
        elif word.startswith("-"):
            options |= {word} if word.startswith("--") else {f"-{letter}" for letter in word[1:]}
        elif word and not word.replace(".", "").isdigit():
            world = word
    return world, options


def _start(context: LaunchContext, world: str, paused: bool, headless: bool) -> list[Action]:
    soil, more = (context.launch_configurations[name] for name in ("soil", "grouser_args"))
    world = os.path.abspath(world) if os.path.exists(world) else world or "empty.sdf"
    if soil and Path(world).suffix in (".yaml", ".yml"):
        raise RuntimeError(f"soil: {world} is not SDF, and so has a `terrain` of its own to set")
    if paused:
        get_logger("grouser").info("The world starts paused, as it would in Gazebo. Press Play in the viewer.")
    viewer = "--viewer" if is_on(context, "viewer") and not headless else "--no-viewer"
    options = ["--gazebo-names", "--expect-spawn", "--report-spawns", viewer, *["--paused"] * paused, *GAZEBOS_WAYS]
    choices = Choices(state_publisher=False, controller_manager=True, namespaced_tf=False, controllers="")
    softened: str | dict[str, Any] = {"sdf": world, "terrain": {"soil": soil}} if soil else world
    return simulator(softened, [*options, *shlex.split(more)], "/", choices)


def _gz_sim(context: LaunchContext) -> list[Action]:
    line = " ".join(context.launch_configurations[name] for name in GZ_SIM)
    world, options = split_command(line, GZ_VALUED)
    if "-g" in options:  # the window alone, beside a server that has the viewer
        return []
    return _start(context, world, "-r" not in options, "--headless-rendering" in options)


def _gz_server(context: LaunchContext) -> list[Action]:
    file, text = (context.launch_configurations[name] for name in GZ_SERVER)
    return _start(context, overlay().keep(text, ".sdf") if text and not file else file, paused=False, headless=False)


def _classic(context: LaunchContext) -> list[Action]:
    world, options = split_command(context.launch_configurations["extra_gazebo_args"], CLASSIC_VALUED)
    paused = is_on(context, "pause") or bool(options & {"-u", "--pause"})
    return _start(context, world or context.launch_configurations["world"], paused, not is_on(context, "gui"))


def _bridge(context: LaunchContext) -> list[Action]:
    file, name, namespace = (context.launch_configurations[name] for name in BRIDGE)
    parameters = [{"config_file": ParameterValue(file, value_type=str)}]
    node = {"name": name, "namespace": namespace, "parameters": parameters, "output": "screen"}
    return [Node(package="ros_gz_bridge", executable="parameter_bridge", **node)] if file else []


def _spawn(context: LaunchContext) -> list[Action]:
    given = [f"-{name}={value}" for name in SPAWN if (value := context.launch_configurations[name])]
    return [Node(package="ros_gz_sim", executable="create", arguments=given, output="screen")]


PARTS: dict[str, tuple[Arguments, Callable[[LaunchContext], list[Action]]]] = {
    "gz_sim": ({**GZ_SIM, **OURS}, _gz_sim),
    "gz_server": ({**GZ_SERVER, **OURS}, _gz_server),
    "classic": ({**CLASSIC, **OURS}, _classic),
    "bridge": (BRIDGE, _bridge),
    "spawn": (SPAWN, _spawn),
}


def in_place_of_gazebo(*parts: str) -> LaunchDescription:
    """The overlay is made now, as launch looks through the includes, since a project may list its bridge first."""
    stand_ins = overlay()
    take_over = OpaqueFunction(function=lambda context: stand_ins.take_over())
    return LaunchDescription([take_over, *(described(*PARTS[part]) for part in parts)])
