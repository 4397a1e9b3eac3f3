"""The lag of rotors' motors."""

import math
from typing import Any

from sim_core.jit.kernel import kernel
from sim_core.rigid.control.controllers import Commands, Controller, Feedback, passed_on
from sim_core.rigid.model.elements import JointName


class Lag(Controller):
    """A velocity command is followed with one time constant while the rotor gains speed, and another as it loses it."""

    targets: tuple[JointName, ...]
    up: tuple[float, ...]  # s
    down: tuple[float, ...]

    @kernel
    def update(self, state: Any, robot: Feedback, commands: Commands) -> None:
        for index in range(len(self.targets)):
            joint = self.targets[index]
            asked, speed = robot.requested[joint], robot.joint_velocities[joint]
            lag = self.up[index] if (asked.velocity - speed) * speed >= 0.0 else self.down[index]
            if asked.holds_velocity and not asked.holds_position and lag > 0.0:
                left = (asked.velocity - speed) * math.exp(-robot.period / lag)
                passed_on(robot, commands, joint).velocity = asked.velocity - left
