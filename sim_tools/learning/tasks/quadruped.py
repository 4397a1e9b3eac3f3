"""Walk forwards at a given speed, on no set heading."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sim_core import Batch
from sim_core.api.direct.reading import POSITIONS, VELOCITIES
from sim_core.batch.entities import gathering_of
from sim_core.batch.reading import Gathering, probe_ground, read_joints, read_poses
from sim_core.description.data import Floats
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.rotations import matrix_of
from sim_core.maths.vectors import UNIT_Z, into, square
from sim_core.rigid.dynamics.kinematics import put_vector, vector_at

from ..task import Outcome, Task, unit_box

SWING = 0.5  # rad from the standing pose at full action
SCATTER = 0.3  # rad/s, of each joint at the start
LOWEST = 0.15  # m, of the body's centre over the ground; it stands at 0.3
LEAST_UPRIGHT = math.cos(1.0)
SPEED_TOLERANCE = 0.35  # m/s of error, at which the reward falls to 1 / e
SPIN_COST = 0.02  # for each (rad/s)^2 of the body
JERK_COST = 0.005  # for each squared change of an action

HEIGHT, UP, VELOCITY, SPIN, JOINTS = 0, 1, 4, 7, 10  # where they start in an observation


class _Walks(Struct):
    """Each table but the first has a row for each world."""

    robot: Gathering
    speed: float  # m/s, that is wanted
    standing: Table[float]  # rad
    actions: Table[float]
    last_actions: Table[float]
    seen: Table[float]
    rewards: Table[float]
    fallen: Table[bool]


@stage
def _see_bodies(walks: _Walks) -> None:
    """The height, which is zero off the terrain; then the way up, the velocity and the spin, in the body's axes."""
    robot, seen = walks.robot, walks.seen
    read_poses(robot, robot.port.root)
    for index in range(len(robot.worlds)):
        pose, row = robot.poses[index], index * (len(seen) // len(robot.worlds))
        (x, y, z), axes = pose.position, matrix_of(pose.quaternion)
        height = z - probe_ground(robot.worlds[index], x, y)[0]
        seen[row + HEIGHT] = height if height > 0.0 else 0.0
        put_vector(seen, row + UP, into(axes, UNIT_Z))
        put_vector(seen, row + VELOCITY, into(axes, pose.linear_velocity))
        put_vector(seen, row + SPIN, into(axes, pose.angular_velocity))


@stage
def _observe(walks: _Walks) -> None:
    robot, count = walks.robot, len(walks.robot.port.dofs)
    _see_bodies(walks)
    for part, quantity in enumerate((POSITIONS, VELOCITIES)):
        read_joints(robot, quantity)
        for index in range(len(robot.worlds)):
            row = index * (JOINTS + 3 * count) + JOINTS
            for joint in range(count):
                value, place = robot.joints[index * count + joint], index * count + joint
                walks.seen[row + part * count + joint] = 0.1 * value if part else value - walks.standing[place]
                walks.seen[row + 2 * count + joint] = walks.last_actions[place]


@stage
def _judge(walks: _Walks) -> None:
    seen, count = walks.seen, len(walks.robot.port.dofs)
    _see_bodies(walks)
    for index in range(len(walks.rewards)):
        row = index * (JOINTS + 3 * count)
        error = (seen[row + VELOCITY] - walks.speed) ** 2 + seen[row + VELOCITY + 1] ** 2
        cost = SPIN_COST * square(vector_at(seen, row + SPIN))
        for place in range(index * count, index * count + count):
            cost += JERK_COST * (walks.actions[place] - walks.last_actions[place]) ** 2
            walks.last_actions[place] = walks.actions[place]
        walks.fallen[index] = seen[row + HEIGHT] < LOWEST or seen[row + UP + 2] < LEAST_UPRIGHT
        # The costs multiply, so that no step pays less than falling over does.
        walks.rewards[index] = 0.0 if walks.fallen[index] else math.exp(-error / SPEED_TOLERANCE**2 - cost)


class Quadruped(Task):
    world = "quadruped"
    keeps_plugins = False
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
        self._robot = next(iter(batch.robots.values()))
        self._standing = self._robot.joint_positions
        self._actions, self._last_actions = np.zeros((2, *self._standing.shape))
        self._seen = np.zeros((len(batch), JOINTS + 3 * len(self._robot.joint_names)))
        arrays = {name: getattr(self, f"_{name}") for name in ("standing", "actions", "last_actions", "seen")}
        self._walks = _Walks(
            robot=gathering_of(self._robot),
            speed=speed,
            rewards=Table(float, len(batch)),
            fallen=Table(bool, len(batch)),
            **{name: Table.over(float, array.ravel()) for name, array in arrays.items()},
        )
        self.action_space = unit_box(len(self._robot.joint_names))

    def start_many(self, worlds: NDArray[np.int64], randoms: Sequence[np.random.Generator]) -> None:
        velocities = [random.uniform(-SCATTER, SCATTER, len(self._robot.joint_names)) for random in randoms]
        self._robot.set_joint_state(velocities=np.array(velocities), worlds=worlds)
        self._last_actions[worlds] = 0.0

    def act(self, actions: Floats) -> None:
        self._robot.command_position(self._standing + SWING * actions)

    def observe(self) -> Floats:
        with self.batch.worlds.lock:
            _observe(self._walks)
            return self._seen.copy()

    def judge(self, actions: Floats) -> Outcome:
        walks, self._actions[:] = self._walks, actions
        with self.batch.worlds.lock:
            _judge(walks)
        speeds = self._seen[:, VELOCITY].copy()
        return Outcome(walks.rewards.array.copy(), walks.fallen.array.copy(), {"speed": speeds})
