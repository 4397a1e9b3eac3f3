"""A robot's tf tree below its root link, as robot_state_publisher derives it from the same description."""

import numpy as np
from transforms3d.quaternions import mat2quat, qmult

from sim_core.description import data
from sim_ros import messages
from sim_ros.messages import Header, Message

XYZW = [1, 2, 3, 0]  # from transforms3d's order to ROS's


def fixed_transform(parent: str, child: str, origin: data.Floats) -> Message:
    return messages.transform(Header(messages.stamp(0), parent), child, origin[:3, 3], mat2quat(origin[:3, :3])[XYZW])


class MovingLinks:
    """At position q, a child is at `origin + q slide`, turned by `cos(a / 2) rest + sin(a / 2) half_turn`.

    The angle a is q for a joint that turns, and 0 for one that slides.
    """

    def __init__(self, joints: list[data.Joint], prefix: str) -> None:
        self._frames = [(prefix + joint.parent, prefix + joint.child) for joint in joints]
        self._origin, self._slide = np.zeros((2, len(joints), 3))
        self._rest, self._half_turn = np.zeros((2, len(joints), 4))
        self._turns = np.array([joint.kind != "prismatic" for joint in joints], dtype=float)
        for index, joint in enumerate(joints):
            rest = mat2quat(joint.origin[:3, :3])
            self._origin[index] = joint.origin[:3, 3]
            self._rest[index] = rest[XYZW]
            self._half_turn[index] = qmult(rest, [0.0, *joint.axis])[XYZW]
            if joint.kind == "prismatic":
                self._slide[index] = joint.origin[:3, :3] @ joint.axis

    def transforms(self, stamp: Message, joint_positions: data.Floats) -> list[Message]:
        half_angles = (self._turns * joint_positions / 2)[:, None]
        positions = self._origin + joint_positions[:, None] * self._slide
        quaternions = np.cos(half_angles) * self._rest + np.sin(half_angles) * self._half_turn
        poses = zip(self._frames, positions.tolist(), quaternions.tolist(), strict=True)
        return [messages.transform(Header(stamp, parent), child, *pose) for (parent, child), *pose in poses]
