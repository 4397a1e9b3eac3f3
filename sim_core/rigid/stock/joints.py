"""What gz-sim's controllers of joints do beyond a motor's own gains."""

import math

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

P_GAIN, I_GAIN, D_GAIN, LEAST_INTEGRAL, MOST_INTEGRAL, LOWER, UPPER, OFFSET = range(8)  # in a list of gains
INTEGRAL, ERROR, GOAL = range(3)  # in a loop's memory; the last two are those of the call before


@kernel
def _start_loop(memory: list[float], present: float) -> None:
    memory[INTEGRAL], memory[ERROR], memory[GOAL] = 0.0, 0.0, present


@kernel
def _run_loop(
    gains: tuple[float, ...], memory: list[float], goal: float, present: float, period: float
) -> tuple[float, float, bool]:
    """gz-math's PID. Returns its effort, the part of that which no motion changes, and whether it is at a limit."""
    error, rate = goal - present, gains[D_GAIN] / period
    integral = clamp(memory[INTEGRAL] + gains[I_GAIN] * period * error, gains[LEAST_INTEGRAL], gains[MOST_INTEGRAL])
    whole = gains[OFFSET] + integral + gains[P_GAIN] * error + rate * (error - memory[ERROR])
    fixed = gains[OFFSET] + integral + rate * (goal - memory[GOAL])
    memory[INTEGRAL], memory[ERROR], memory[GOAL] = integral, error, goal
    limited = clamp(whole, gains[LOWER], gains[UPPER])
    return limited, fixed, limited != whole


class Pid(Controller):
    """The sum of a PID on a joint's position and one on its velocity, either of which may be missing.

    The joint's motor has the terms that depend on the motion, which makes them implicit: its kp is the first's P, and
    its kd is the first's D, the second's P, and the second's D over the timestep. This adds the other terms, and the
    limits that the motor's own does not cover. A command of another kind passes through.
    """

    target: JointName
    position_gains: tuple[float, ...] = ()
    velocity_gains: tuple[float, ...] = ()
    strongest: float  # N m or N: the motor's limit
    inputs: tuple[float, ...]  # an effort that is added

    class State:
        of_position: list[float]
        of_velocity: list[float]
        is_running: bool = False

    def start(self, state: State) -> None:
        state.of_position, state.of_velocity = [0.0] * 3, [0.0] * 3

    @kernel
    def update(self, state: State, robot: Feedback, commands: Commands) -> None:
        joint, period, asked = self.target, robot.period, robot.requested[self.target]
        position, velocity = robot.joint_positions[joint], robot.joint_velocities[joint]
        has_position, has_velocity = len(self.position_gains) > 0, len(self.velocity_gains) > 0
        if not state.is_running:
            _start_loop(state.of_position, position)
            _start_loop(state.of_velocity, velocity)
        state.is_running = asked.holds_position if has_position else asked.holds_velocity
        if not state.is_running:
            return
        strongest = math.inf if has_position and has_velocity else self.strongest
        explicit = added = asked.effort + self.inputs[0]
        goal, is_implicit = position, False
        if has_position:
            gains, last = self.position_gains, state.of_position[GOAL]
            effort, fixed, is_limited = _run_loop(gains, state.of_position, asked.position, position, period)
            explicit += effort
            if is_limited and abs(effort) < strongest:
                added += effort + gains[D_GAIN] * velocity
            else:
                if asked.holds_velocity and not has_velocity:  # it says how the goal moves between its samples
                    fixed += gains[D_GAIN] * (asked.velocity - (asked.position - last) / period)
                added, goal, is_implicit = added + fixed, asked.position, True
        if has_velocity:
            gains = self.velocity_gains
            effort, fixed, is_limited = _run_loop(gains, state.of_velocity, asked.velocity, velocity, period)
            explicit, added = explicit + effort, added + gains[D_GAIN] / period * velocity
            if is_limited and abs(effort) < strongest:
                added += effort + gains[P_GAIN] * velocity
            else:
                added, is_implicit = added + fixed + gains[P_GAIN] * asked.velocity, True
        command_effort(commands, joint, added if is_implicit else explicit)
        if is_implicit and has_position:
            command_position(commands, joint, goal)
        elif is_implicit:
            command_velocity(commands, joint, 0.0)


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
