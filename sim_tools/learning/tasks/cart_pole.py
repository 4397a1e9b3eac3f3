"""Keep a pole upright by pushing its cart."""

import numpy as np

from sim_core import Batch
from sim_core.description.data import Floats

from ..task import Outcome, Task, unit_box

FORCE = 10.0  # N at full action
REACH = 1.0  # m either way; the rail's stops are at 1.2
LEAN = 0.4  # rad
SCATTER = 0.05  # of each position and velocity at the start


class CartPole(Task):
    world = "pendulum"
    observation_limit = 50.0
    view = (0.0, -2.5, 0.3), (0.0, 0.0, np.pi / 2)
    action_space = unit_box(1)

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._robot = next(iter(batch.robots.values()))
        if len(names := self._robot.joint_names) != 2:
            raise ValueError(f"the cart-pole needs two joints, the cart's and then the pole's; found {names}")

    def start(self, index: int, random: np.random.Generator) -> None:
        robot = self.batch.worlds[index].robots[self._robot.name]
        positions, velocities = (
            dict(zip(robot.joint_names, row, strict=True)) for row in random.uniform(-SCATTER, SCATTER, (2, 2))
        )
        robot.set_joint_state(positions, velocities)

    def act(self, actions: Floats) -> None:
        self._robot.command_effort({self._robot.joint_names[0]: FORCE * actions[:, 0]})

    def observe(self) -> Floats:
        return np.hstack([self._robot.joint_positions, self._robot.joint_velocities])

    def judge(self, actions: Floats) -> Outcome:
        cart, pole = np.abs(self._robot.joint_positions).T
        fallen = (cart > REACH) | (pole > LEAN)
        return Outcome(np.where(fallen, 0.0, 1.0), fallen)
