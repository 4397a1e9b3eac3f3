"""`grouser twin`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from sim_ros.buses import BusKind
from sim_ros.twin_settings import TWIN_HELP as HELP
from sim_ros.twin_settings import TwinSettings as Usual
from sim_tools.cli.reporting import reported


def twin(
    context: typer.Context,
    world: Annotated[str, Argument(metavar="WORLD", help="The robot, the map, and a first guess at the soil.")],
    log: Annotated[Path | None, Option(metavar="PATH", help="Follow this rosbag2 folder or CSV file instead.")] = None,
    bus: Annotated[BusKind, Option(help="auto: rclpy if ROS 2 is sourced, else the embedded DDS.")] = BusKind.AUTO,
    open_network: Annotated[bool, Option("--open-network", help="Let the embedded bus hear other hosts.")] = False,
    robot: Annotated[str, Option(metavar="NAME", help=HELP["robot"])] = Usual.robot,
    pose_topic: Annotated[str, Option(metavar="TOPIC", help=HELP["pose_topic"])] = Usual.pose_topic,
    joint_topic: Annotated[str, Option(metavar="TOPIC", help=HELP["joint_topic"])] = Usual.joint_topic,
    twist_topic: Annotated[str, Option(metavar="TOPIC", help=HELP["twist_topic"])] = Usual.twist_topic,
    joint_command_topic: Annotated[
        str, Option(metavar="TOPIC", help=HELP["joint_command_topic"])
    ] = Usual.joint_command_topic,
    imu_topic: Annotated[str, Option(metavar="TOPIC", help=HELP["imu_topic"])] = Usual.imu_topic,
    plan_topic: Annotated[str, Option(metavar="TOPIC", help=HELP["plan_topic"])] = Usual.plan_topic,
    origin_x: Annotated[float, Option(metavar="M", help=HELP["origin_x"])] = Usual.origin_x,
    origin_y: Annotated[float, Option(metavar="M", help=HELP["origin_y"])] = Usual.origin_y,
    origin_yaw: Annotated[float, Option(metavar="RAD", help=HELP["origin_yaw"])] = Usual.origin_yaw,
    command_timeout: Annotated[float, Option(metavar="S", help=HELP["command_timeout"])] = Usual.command_timeout,
    response_time: Annotated[float, Option(metavar="S", help=HELP["response_time"])] = Usual.response_time,
    horizon: Annotated[float, Option(metavar="S", help=HELP["horizon"])] = Usual.horizon,
    forecast_period: Annotated[float, Option(metavar="S", help=HELP["forecast_period"])] = Usual.forecast_period,
    members: Annotated[int, Option(metavar="N", help=HELP["members"])] = Usual.members,
    plan_speed: Annotated[float, Option(metavar="M/S", help=HELP["plan_speed"])] = Usual.plan_speed,
    timestep: Annotated[float, Option(metavar="S", help=HELP["timestep"])] = Usual.timestep,
) -> None:
    """Follow a live robot: find its soil, look ahead, and tell when it and its model part ways."""
    with reported():
        from sim_tools.twin.command import follow_bus, follow_file

        settings = Usual(**{name: context.params[name] for name in HELP})
        if log is None:
            follow_bus(world, settings, bus, context.obj or (), open_network)
        else:
            follow_file(world, settings, log)
