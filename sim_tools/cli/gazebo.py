"""`grouser gazebo`, and `grouser stand-in`, which is what Gazebo's programs become under it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from typing import Annotated

import typer
from typer import Argument, Option

from sim_ros.settings import RosError
from sim_tools.cli.reporting import reported

PASSING_ON = {"ignore_unknown_options": True, "allow_interspersed_args": False}


def gazebo(
    context: typer.Context,
    command: Annotated[list[str], Argument(metavar="COMMAND...", help="Such as: ros2 launch my_robot sim.launch.py")],
    soil: Annotated[str, Option(metavar="NAME", help="Make the world's ground soft, with this soil.")] = "",
) -> None:
    """Run a Gazebo project's own launch file, unedited, with Grouser in Gazebo's place."""
    with reported():
        if not find_spec("ament_index_python"):
            raise RosError("source the ROS 2 workspace that has the project and Grouser")
        from sim_ros.launching.overlay import SOIL, overlay

        overlay().take_over(with_programs=True)
        with subprocess.Popen([*command, *(context.obj or ())], env=os.environ | {SOIL: soil}) as process:
            # A terminal's Ctrl-C reaches the command by itself, and a second one would cut its shutdown short.
            at_terminal = sys.stdin is not None and sys.stdin.isatty()
            signal.signal(
                signal.SIGINT, signal.SIG_IGN if at_terminal else lambda number, _: process.send_signal(number)
            )
            signal.signal(signal.SIGTERM, lambda number, _: process.send_signal(number))
    raise typer.Exit(process.returncode)


def stand_in(context: typer.Context, program: str, arguments: Annotated[list[str] | None, Argument()] = None) -> None:
    """Do the work of one of Gazebo's programs, with its own arguments."""
    own, ros_arguments = arguments or [], context.obj or ()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a script's background job starts with it ignored
    with reported(), suppress(KeyboardInterrupt):
        if program in ("create", "spawn_entity.py"):
            from sim_tools.stand_ins.create import create

            create(own, ros_arguments)
        elif "bridge" in program:
            from sim_tools.stand_ins.bridge import bridge

            bridge(own, ros_arguments, of_images=program == "image_bridge")
        elif program == "gzclient" or "-g" in own:
            signal.pause()  # the viewer is the simulator's own
        else:
            from sim_tools.stand_ins.server import serve

            serve(program, own)
