"""A joint's motor: from a command to an effort that is linear in the joint's next velocity."""

import math
from typing import NamedTuple

from sim_core.maths.kernel import inline
from sim_core.maths.vectors import clamp
from sim_core.model.model import Joint
from sim_core.model.state import Command, JointMemory, State


class MotorLaw(NamedTuple):
    """effort = bias - gain * next velocity, before the effort limit."""

    bias: float  # N m
    gain: float  # N m s/rad


@inline
def _target_velocity(joint: Joint, command: Command, step: int) -> float:
    wanted = command.velocity if step < command.expires else 0.0
    return clamp(wanted, -joint.velocity_limit, joint.velocity_limit)


@inline
def motor_law(
    joint: Joint, command: Command, memory: JointMemory, state: State, inertia: float, timestep: float
) -> MotorLaw:
    """A position is held by kp (target - q) + kd (target velocity - v), with q and v at the end of the step.

    A velocity alone is held by the same law about a target that moves at that velocity, which makes it a PI loop.
    """
    if not (command.holds_position or command.holds_velocity):
        return MotorLaw(command.effort, 0.0)
    gain = joint.kd + timestep * joint.kp
    velocity = _target_velocity(joint, command, state.step)
    if not command.holds_position:
        return MotorLaw(command.effort + memory.integral + gain * velocity, gain)
    error = clamp(command.position, joint.lower, joint.upper) - state.positions[joint.coordinate]
    pull = joint.kp * error
    if joint.planned:
        # Approach no faster than a quarter of the motor's effort can stop, since the load may take the rest.
        stoppable = gain * math.sqrt(0.5 * joint.effort_limit / inertia * abs(error))
        fastest = gain * joint.velocity_limit
        pull = clamp(clamp(pull, -stoppable, stoppable), -fastest - joint.kd * velocity, fastest - joint.kd * velocity)
    return MotorLaw(command.effort + pull + joint.kd * velocity, gain)


@inline
def next_integral(
    joint: Joint, command: Command, memory: JointMemory, step: int, effort: float, velocity: float, timestep: float
) -> float:
    """The velocity loop's integral. It stands still while the motor is saturated, so that it cannot wind up."""
    if command.holds_position or not command.holds_velocity:
        return 0.0
    if abs(effort) >= joint.effort_limit * (1.0 - 1e-9):
        return memory.integral
    return memory.integral + timestep * joint.kp * (_target_velocity(joint, command, step) - velocity)
