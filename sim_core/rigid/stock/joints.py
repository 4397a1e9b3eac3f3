"""What gz-math's PID does beyond a motor's own gains."""

from sim_core.jit.kernel import kernel
from sim_core.maths.vectors import clamp
from sim_core.rigid.control.controllers import (
    Commands,
    Controller,
    Feedback,
    command_effort,
    command_position,
    command_velocity,
)
from sim_core.rigid.model.elements import JointName


class Pid(Controller):
    """effort = offset + p e + (i times the integral of e, within its limits) + d e', within its limits.

    The motor has the parts of p e + d e' that depend on the joint's motion. This adds the others, and the lower of two
    unlike limits. A command of another kind passes through.
    """

    target: JointName
    of_position: bool  # or else of velocity
    p: float
    i: float
    d: float
    least_integral: float  # N m or N, as are the rest
    most_integral: float
    lower: float
    upper: float
    strongest: float  # the motor's own limit
    offset: float
    inputs: tuple[float, ...]  # an effort that is added

    class State:
        integral: float = 0.0
        error: float = 0.0  # the goal less the joint's position or velocity, at the last call
        goal: float = 0.0
        is_running: bool = False

    @kernel
    def update(self, state: State, robot: Feedback, commands: Commands) -> None:
        asked, velocity = robot.requested[self.target], robot.joint_velocities[self.target]
        if asked.holds_position != self.of_position or not (asked.holds_position or asked.holds_velocity):
            state.is_running, state.integral = False, 0.0
            return
        goal = asked.position if self.of_position else asked.velocity
        present = robot.joint_positions[self.target] if self.of_position else velocity
        if not state.is_running:
            state.is_running, state.goal, state.error = True, present, 0.0
        error, rate = goal - present, self.d / robot.period
        state.integral = clamp(state.integral + self.i * robot.period * error, self.least_integral, self.most_integral)
        whole = self.offset + self.p * error + state.integral + rate * (error - state.error)
        last, state.goal, state.error = state.goal, goal, error
        added, limited = asked.effort + self.inputs[0], clamp(whole, self.lower, self.upper)
        if limited != whole and abs(limited) < self.strongest:
            command_effort(commands, self.target, added + limited)
            return
        added += self.offset + state.integral
        if not self.of_position:
            command_velocity(commands, self.target, goal)
            command_effort(commands, self.target, added + rate * (velocity - last))
        elif asked.holds_velocity:  # which says how the goal moves between its samples
            command_position(commands, self.target, goal)
            command_velocity(commands, self.target, asked.velocity)
            command_effort(commands, self.target, added)
        else:
            command_position(commands, self.target, goal)
            command_effort(commands, self.target, added + rate * (goal - last))


class Ramp(Controller):
    """Leads a joint to the position that is asked for, at a constant speed."""

    target: JointName
    speed: float  # rad/s or m/s

    class State:
        position: float = 0.0  # that it has led it to
        is_running: bool = False

    @kernel
    def update(self, state: State, robot: Feedback, commands: Commands) -> None:
        asked, reach = robot.requested[self.target], self.speed * robot.period
        if not state.is_running:
            state.position = robot.joint_positions[self.target]
        state.is_running = asked.holds_position
        if asked.holds_position:
            step = clamp(asked.position - state.position, -reach, reach)
            state.position += step
            command_position(commands, self.target, state.position)
            command_velocity(commands, self.target, step / robot.period)
