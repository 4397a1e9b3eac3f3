"""What a user may set about the twin: as options, ROS parameters and launch arguments of the same names.

The launch file reads this on the system's Python, so it imports the standard library only.
"""

import re
from dataclasses import asdict, dataclass

from sim_ros.settings import RosError

TWIN_HELP = {
    "robot": "Which of the world's robots to follow; empty for the only one with a drive.",
    "pose_topic": "nav_msgs/Odometry of the root link, from anything but the wheels, such as GNSS, lidar or cameras.",
    "joint_topic": "sensor_msgs/JointState of the wheels and the steering.",
    "twist_topic": "Twist or TwistStamped that the robot is commanded with; empty for the description's, or cmd_vel.",
    "joint_command_topic": "sensor_msgs/JointState that its joints are commanded with.",
    "imu_topic": "sensor_msgs/Imu with an orientation, for the tilt; empty takes that of the pose.",
    "plan_topic": "nav_msgs/Path to look ahead along; without one, the present command is held.",
    "origin_x": "Where the pose's frame has its origin in the world file, in metres.",
    "origin_y": "Where the pose's frame has its origin in the world file, in metres.",
    "origin_yaw": "The heading of that frame's x axis in the world file, in radians.",
    "command_timeout": "Seconds for which a twist holds; 0 is until the next.",
    "response_time": "Seconds that a healthy wheel may take to reach a new command.",
    "horizon": "Seconds to look ahead; 0 turns the path and the risk off.",
    "forecast_period": "Seconds from one look ahead to the next.",
    "members": "How many soils each look ahead tries.",
    "plan_speed": "The speed along a plan, in m/s; 0 takes the present command's.",
    "timestep": "Seconds, of the runs that find the soil. A look ahead takes twice that.",
}
RANGES = {
    "origin_x": (-1e7, 1e7),
    "origin_y": (-1e7, 1e7),
    "origin_yaw": (-7, 7),
    "command_timeout": (0, 3600),
    "response_time": (0, 10),
    "horizon": (0, 120),
    "forecast_period": (0.1, 3600),
    "members": (2, 256),
    "plan_speed": (0, 50),
    "timestep": (0.0005, 0.01),
}
SHORTEST_HORIZON = 3.0  # s, in which to get going and then be seen to stick
MAY_BE_EMPTY = ("twist_topic", "imu_topic")


@dataclass(frozen=True)
class TwinSettings:
    robot: str = ""
    pose_topic: str = "ground_truth"
    joint_topic: str = "joint_states"
    twist_topic: str = ""
    joint_command_topic: str = "joint_commands"
    imu_topic: str = ""
    plan_topic: str = "plan"
    origin_x: float = 0.0
    origin_y: float = 0.0
    origin_yaw: float = 0.0
    command_timeout: float = 0.5
    response_time: float = 0.5
    horizon: float = 10.0
    forecast_period: float = 1.0
    members: int = 12
    plan_speed: float = 0.0
    timestep: float = 0.005

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name in RANGES:
                (least, most), whole = RANGES[name], name == "members"
                valid = type(value) in ((int,) if whole else (int, float)) and least <= value <= most
                wanted = f"a {'whole ' * whole}number from {least:g} to {most:g}"
            elif name == "robot" or (name in MAY_BE_EMPTY and value == ""):
                valid, wanted = isinstance(value, str), "a name"
            else:
                valid = isinstance(value, str) and bool(
                    re.fullmatch(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", value, re.ASCII)
                )
                wanted = "a topic's name, of letters, digits, underscores and slashes"
            if not valid:
                raise RosError(f"{name} is {value!r}; it must be {wanted}")
        if 0 < self.horizon < SHORTEST_HORIZON:
            raise RosError(f"horizon is {self.horizon!r}; it must be 0, or {SHORTEST_HORIZON:g} s or more")
