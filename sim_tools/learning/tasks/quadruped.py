"""Walk forwards at a given speed, on no set heading."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.transform import Rotation

from sim_core import Batch
from sim_core.description.data import Floats

from ..task import Outcome, Task, in_own_axes, unit_box

SWING = 0.5  # rad from the standing pose at full action
SCATTER = 0.3  # rad/s, of each joint at the start
LOWEST = 0.15  # m, of the body's centre over the ground; it stands at 0.3
LEAST_UPRIGHT = math.cos(1.0)
SPEED_TOLERANCE = 0.35  # m/s of error, at which the reward falls to 1 / e
SPIN_COST = 0.02  # for each (rad/s)^2 of the body
JERK_COST = 0.005  # for each squared change of an action


class Quadruped(Task):
    world = "quadruped"
    # Soft servos, as walking robots have, and nothing in the way.
    changes: ClassVar[Mapping[str, Any]] = {
        "timestep": 0.004,
        "terrain.size": [60, 60],
        "objects": [],
        "robots.*.sensors": [],
        "robots.*.joints.*.kp": 40,
        "robots.*.joints.*.kd": 1,
    }
    observation_limit = 50.0
    view = (0.0, -1.3, 0.4), (0.0, 0.35, math.pi / 2)

    def __init__(self, batch: Batch, speed: float = 0.6) -> None:
        super().__init__(batch)
        if not abs(speed) <= 3.0:
            raise ValueError(f"the speed is {speed} m/s; give from -3 to 3")
        if batch.terrain is None:
            raise ValueError("the quadruped's world has no ground; give it a `terrain`")
        self._speed, self._terrain, self._robot = speed, batch.terrain, next(iter(batch.robots.values()))
        self._standing = self._robot.joint_positions
        self._last_actions = np.zeros_like(self._standing)
        self.action_space = unit_box(len(self._robot.joint_names))

    def start(self, index: int, random: np.random.Generator) -> None:
        names = self._robot.joint_names
        velocities = dict(zip(names, random.uniform(-SCATTER, SCATTER, len(names)), strict=True))
        self.batch.worlds[index].robots[self._robot.name].set_joint_state(velocities=velocities)
        self._last_actions[index] = 0.0

    def act(self, actions: Floats) -> None:
        targets = self._standing + SWING * actions
        self._robot.command_position(dict(zip(self._robot.joint_names, targets.T, strict=True)))

    def observe(self) -> Floats:
        joints = self._robot.joint_positions - self._standing, 0.1 * self._robot.joint_velocities
        return np.column_stack([*self._body(), *joints, self._last_actions])

    def judge(self, actions: Floats) -> Outcome:
        height, up, velocity, spin = self._body()
        error = (velocity[:, 0] - self._speed) ** 2 + velocity[:, 1] ** 2
        cost = SPIN_COST * np.square(spin).sum(axis=1) + JERK_COST * np.square(actions - self._last_actions).sum(axis=1)
        self._last_actions[:] = actions
        fallen = (height < LOWEST) | (up[:, 2] < LEAST_UPRIGHT)
        # The costs multiply, so that no step pays less than falling over does.
        return Outcome(np.exp(-error / SPEED_TOLERANCE**2 - cost) * ~fallen, fallen, {"speed": velocity[:, 0]})

    def _body(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Its height, which is zero off the terrain; then the way up, its velocity and its spin, in its own axes."""
        pose = self._robot.pose
        (x, y, z), rotations = pose.position.T, Rotation.from_quat(pose.quaternion).as_matrix()
        velocity, spin = in_own_axes(rotations, pose.linear_velocity), in_own_axes(rotations, pose.angular_velocity)
        return np.fmax(z - self._terrain.probe_each(x, y)[0], 0.0), rotations[:, 2], velocity, spin
