"""The limits and the odometry of a belt that gz-sim's TrackController drives."""

from typing import Any

from sim_core.jit.kernel import kernel
from sim_core.maths.vectors import clamp
from sim_core.rigid.control.controllers import Commands, Controller, Feedback, passed_on
from sim_core.rigid.control.speed_limiter import ramped
from sim_core.rigid.model.elements import JointName, Site
from sim_core.rigid.sampling.plugins import Sensor


class BeltLimits(Controller):
    target: JointName  # its sprocket
    velocity: tuple[float, ...]  # rad/s, the least and the greatest
    acceleration: tuple[float, ...]  # rad/s^2
    jerk: tuple[float, ...]  # rad/s^3

    class State:
        velocity: float = 0.0
        acceleration: float = 0.0

    @kernel
    def update(self, state: State, robot: Feedback, commands: Commands) -> None:
        asked = robot.requested[self.target]
        if asked.holds_position or not asked.holds_velocity:
            state.velocity, state.acceleration = robot.joint_velocities[self.target], 0.0
            return
        goal, last = clamp(asked.velocity, self.velocity[0], self.velocity[1]), state.velocity
        accelerations, jerks = (self.acceleration[0], self.acceleration[1]), (self.jerk[0], self.jerk[1])
        state.velocity = ramped(goal, last, state.acceleration, accelerations, jerks, False, robot.period)
        state.acceleration = (state.velocity - last) / robot.period
        passed_on(robot, commands, self.target).velocity = state.velocity


class BeltOdometry(Sensor):
    message_type = "nav_msgs/msg/Odometry"

    radius: float  # m, of its sprocket

    class Reading:
        distance: float  # m
        speed: float  # m/s

    @kernel
    def measure(self, state: Any, site: Site, reading: Reading) -> None:
        reading.distance, reading.speed = self.radius * site.joint_position, self.radius * site.joint_velocity

    def message(self, reading: Any) -> dict[str, Any]:
        pose = {"position": {"x": reading.distance}, "orientation": {"w": 1.0}}
        return {"pose": {"pose": pose}, "twist": {"twist": {"linear": {"x": reading.speed}}}}
