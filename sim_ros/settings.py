"""What a user may set about the topics: as options, ROS parameters and launch arguments of the same names.

The launch file reads this on the system's Python, so it imports the standard library only.
"""

import math
from dataclasses import dataclass, fields

HELP = {
    "clock_rate": "Rate of /clock, in simulated Hz.",
    "joint_state_rate": "Rate of joint_states and of the links on /tf, in simulated Hz.",
    "odom_rate": "Rate of odom, its transform and ground_truth, in simulated Hz.",
    "stamped_cmd_vel": "Take TwistStamped on cmd_vel instead of Twist.",
    "cmd_vel_timeout": "Brake after this many simulated seconds without cmd_vel; 0 never does.",
    "odom_tf": "Publish odom -> the root link on /tf. Turn it off when a filter of yours does.",
    "link_tf": "Publish the links' transforms and robot_description. Turn it off beside robot_state_publisher.",
}


class RosError(Exception):
    """A setting, a name or a bus cannot be used. The message says what to do."""


@dataclass(frozen=True)
class Settings:
    clock_rate: float = 100.0
    joint_state_rate: float = 100.0
    odom_rate: float = 100.0
    stamped_cmd_vel: bool = False
    cmd_vel_timeout: float = 0.5
    odom_tf: bool = True
    link_tf: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            number = type(value) in (int, float) and math.isfinite(value)
            if field.type is bool:
                valid, wanted = isinstance(value, bool), "true or false"
            elif field.name.endswith("_rate"):
                valid, wanted = number and value > 0, "a number above 0"
            else:
                valid, wanted = number and value >= 0, "a number, 0 or above"
            if not valid:
                raise RosError(f"{field.name} is {value!r}; it must be {wanted}")

    @property
    def rates(self) -> tuple[float, ...]:
        return (self.clock_rate, self.joint_state_rate, self.odom_rate)
