"""What a robot's description says of its controllers, as plain data."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class DriveTopics:
    """From a drive plug-in. Topics are under the robot's namespace. None: the plug-in is silent, or there is none."""

    cmd_vel: str | None = None
    odom: str | None = None
    odom_frame: str | None = None
    base_frame: str | None = None  # a link
    odom_tf: bool | None = None
    odom_rate: float | None = None  # Hz


@dataclass(frozen=True)
class ControlledJoint:
    name: str
    commands: tuple[str, ...]  # of position, velocity and effort, in file order
    states: tuple[str, ...]
    system: str = ""  # the name of its <ros2_control> block


@dataclass(frozen=True)
class RosControl:
    """From the <ros2_control> blocks, and the simulator plug-in that would run their controllers."""

    joints: tuple[ControlledJoint, ...] = ()  # in file order
    parameter_files: tuple[Path, ...] = ()  # of the controller manager
