"""A controller: it drives along a heading, whatever the ground does. It is plain Python, called at its `rate`."""

import math

from pydantic import Field

from sim_core.api.plugins import Controller, clamp, command_twist


class HeadingHold(Controller):
    heading_deg: float = 0.0  # anticlockwise from +x
    speed: float = 0.5  # m/s
    kp: float = Field(default=2.0, ge=0)  # 1/s
    ki: float = Field(default=0.5, ge=0)  # 1/s^2

    class State:
        integral: float = 0.0  # rad s

    def update(self, state, robot, commands):
        ahead = robot.base.rotation.x
        error = math.radians(self.heading_deg) - math.atan2(ahead.y, ahead.x)
        error = math.atan2(math.sin(error), math.cos(error))
        state.integral = clamp(state.integral + error * robot.period, -0.2, 0.2)
        command_twist(commands, self.speed, 0.0, self.kp * error + self.ki * state.integral)
