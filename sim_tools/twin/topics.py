"""The topics that a twin follows, live or in a log."""

from typing import NamedTuple

from sim_core.description import data
from sim_ros import names
from sim_ros.twin_settings import TwinSettings


class Followed(NamedTuple):
    """Under the robot's namespace, unless a setting starts with a slash."""

    joints: str
    pose: str
    twist: str
    joint_commands: str
    plan: str
    imu: str  # empty for none

    @classmethod
    def of(cls, robot: data.Robot, settings: TwinSettings) -> "Followed":
        twist = settings.twist_topic or robot.drive_topics.cmd_vel or "cmd_vel"
        given = settings.joint_topic, settings.pose_topic, twist, settings.joint_command_topic, settings.plan_topic
        return cls(
            *(names.topic(robot, name) if name[:1] not in "/" else name for name in (*given, settings.imu_topic))
        )
