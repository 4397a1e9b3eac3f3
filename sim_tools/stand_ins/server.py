"""`gz sim`, `ign gazebo`, `gazebo` and `gzserver`, for a project that starts them as programs."""

import ctypes
import os
import shlex
import signal
from collections.abc import Sequence

from sim_ros.settings import RosError

PR_SET_PDEATHSIG = 1  # prctl(2)


def serve(program: str, arguments: Sequence[str]) -> None:
    """This process becomes the launch that takes Gazebo's arguments."""
    if program in ("gz", "ign"):
        if not arguments or arguments[0] not in ("sim", "gazebo"):
            raise RosError(f"Grouser stands in for `gz sim`, and not for `{shlex.join([program, *arguments[:1]])}`")
        file, name, arguments = "gz_sim.launch.py", "gz_args", arguments[1:]
    else:
        file, name = "gazebo.launch.py", "extra_gazebo_args"
    # Projects start it through a shell, which passes no signal on. So the shell's end is its Ctrl-C.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGINT))
    os.execvp("ros2", ["ros2", "launch", "grouser", file, f"{name}:={shlex.join(arguments)} "])
