"""`grouser spawn`."""

import math
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sim_tools.cli.reporting import reported


def spawn(
    file: Annotated[str | None, Argument(metavar="[FILE]", help="A URDF, xacro or SDF file.")] = None,
    topic: Annotated[str | None, Option(help="Take the description from this latched topic instead.")] = None,
    name: Annotated[str, Option(help="The entity's name; by default, that in the description.")] = "",
    namespace: Annotated[str, Option(help="The ROS namespace of its topics, and of a relative --topic.")] = "",
    x: Annotated[float | None, Option("--x", metavar="M", help="With no position, a robot finds a free place.")] = None,
    y: Annotated[float | None, Option("--y", metavar="M")] = None,
    z: Annotated[float | None, Option("--z", metavar="M", help="Left out, it is set down on the ground.")] = None,
    roll: Annotated[float, Option(metavar="RAD")] = 0.0,
    pitch: Annotated[float, Option(metavar="RAD")] = 0.0,
    yaw: Annotated[float, Option(metavar="RAD")] = 0.0,
    xacro_arg: Annotated[list[str] | None, Option(metavar="NAME:=VALUE", help="For FILE; may be repeated.")] = None,
    timeout: Annotated[float, Option(metavar="S", min=0, help="How long to wait for each of topic and world.")] = 600.0,
    report: Annotated[Path | None, Option(hidden=True, help="Write what a launch file needs to this file.")] = None,
) -> None:
    """Add a robot or model to a running world."""
    if bool(file) == bool(topic):
        raise typer.BadParameter("give either FILE or --topic")
    if not all(map(math.isfinite, (x or 0.0, y or 0.0, z or 0.0, roll, pitch, yaw))):
        raise typer.BadParameter("every number of the pose must be finite")
    pairs = [argument.partition(":=") for argument in xacro_arg or ()]
    if not all(key and sign and file for key, sign, _ in pairs):
        raise typer.BadParameter("each is NAME:=VALUE, and needs FILE", param_hint="--xacro-arg")
    with reported():
        from sim_tools.spawning.spawn import spawn_entity

        arguments, unsaid = {key: value for key, _, value in pairs}, math.nan if x is y is z is None else 0.0
        position = unsaid if x is None else x, unsaid if y is None else y, math.nan if z is None else z
        spawn_entity(file, arguments, topic, name, namespace, position, (roll, pitch, yaw), timeout, report)
