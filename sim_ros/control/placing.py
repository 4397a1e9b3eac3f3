"""Poses that come with requests: checked, and moved from their reference frame into the world's."""

from dataclasses import replace

import numpy as np
from transforms3d.quaternions import qmult, quat2mat

from sim_core.api.frames import Pose
from sim_core.description.data import Floats
from sim_ros.control.results import Refusal

FARTHEST = 1e6  # m
UNIT_TOLERANCE = 0.01  # lets through a quaternion that was typed with two decimals


def rotation_of(pose: Pose) -> Floats:
    return quat2mat(np.roll(pose.quaternion, 1))


def checked(pose: Pose) -> Pose:
    if not (np.abs(pose.position) <= FARTHEST).all():
        problem = f"the position is {pose.position.tolist()}; give finite numbers within {FARTHEST:g} m"
        raise Refusal("INVALID_POSE", problem)
    if not abs((length := np.linalg.norm(pose.quaternion)) - 1.0) <= UNIT_TOLERANCE:
        raise Refusal("INVALID_POSE", f"the quaternion {pose.quaternion.tolist()} has length {length:.3g}, not 1")
    return replace(pose, quaternion=pose.quaternion / length)


def in_world(pose: Pose, reference: Pose, position: Floats | None = None) -> Pose:
    """`position`, in the world, stands in for the pose's own."""
    turn = rotation_of(reference)
    lever = turn @ pose.position if position is None else position - reference.position
    carried = reference.linear_velocity + np.cross(reference.angular_velocity, lever)
    return Pose(
        reference.position + lever,
        np.roll(qmult(np.roll(reference.quaternion, 1), np.roll(pose.quaternion, 1)), -1),
        carried + turn @ pose.linear_velocity,
        reference.angular_velocity + turn @ pose.angular_velocity,
    )
