"""Keep a pole upright by pushing its cart."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sim_core import Batch
from sim_core.description.data import Floats

from ..task import Outcome, Task, unit_box

FORCE = 10.0  # N at full action
REACH = 1.0  # m either way; the rail's stops are at 1.2
LEAN = 0.4  # rad
SCATTER = 0.05  # of each position and velocity at the start
EFFORTS, BOUNDS = np.array([FORCE, 0.0]), np.array([REACH, LEAN])


class CartPole(Task):
    world = "pendulum"
    keeps_plugins = False
    observation_limit = 50.0
    view = (0.0, -2.5, 0.3), (0.0, 0.0, np.pi / 2)
    action_space = unit_box(1)

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._robot = next(iter(batch.robots.values()))
        if len(names := self._robot.joint_names) != 2:
            raise ValueError(f"the cart-pole needs two joints, the cart's and then the pole's; found {names}")

    def start_many(self, worlds: NDArray[np.int64], randoms: Sequence[np.random.Generator]) -> None:
        drawn = np.array([random.uniform(-SCATTER, SCATTER, (2, 2)) for random in randoms])
        self._robot.set_joint_state(drawn[:, 0], drawn[:, 1], worlds)

    def act(self, actions: Floats) -> None:
        self._robot.command_effort(actions * EFFORTS)

    def observe(self) -> Floats:
        return np.concatenate([self._robot.joint_positions, self._robot.joint_velocities], axis=1)

    def judge(self, actions: Floats) -> Outcome:
        is_beyond = np.abs(self._robot.joint_positions) > BOUNDS
        fallen = is_beyond[:, 0] | is_beyond[:, 1]
        return Outcome(~fallen, fallen)
