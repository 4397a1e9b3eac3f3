"""A joint's motor: from a command to an effort that is linear in the joint's next velocity."""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import clamp
from sim_core.rigid.model.model import Joint
from sim_core.rigid.model.state import Command, JointMemory, State
from sim_core.rigid.model.workspace import ActuatorFault

Line = tuple[float, float]  # an effort, and its fall with velocity


class MotorLaw(NamedTuple):
    """effort = bias - gain * next velocity, within the limits."""

    bias: float  # N m
    gain: float  # N m s/rad
    lower: float  # N m
    upper: float  # N m


@inline
def _servo(
    joint: Joint, command: Command, memory: JointMemory, position: float, inertia: float, timestep: float
) -> Line:
    """A position is held by kp (target - q) + kd (target velocity - v), with q and v at the end of the step.

    A velocity alone is held by the same law about a target that moves at that velocity, which makes it a PI loop.
    """
    if not (command.holds_position or command.holds_velocity):
        return command.effort, 0.0
    gain, velocity = joint.kd + timestep * joint.kp, command.velocity
    if not command.holds_position:
        return command.effort + memory.integral + gain * velocity, gain
    error = command.position - position
    pull = joint.kp * error
    if joint.planned:
        # Approach no faster than a quarter of the motor's effort can stop, since the load may take the rest.
        stoppable = gain * math.sqrt(0.5 * joint.effort_limit / inertia * abs(error))
        fastest = gain * joint.velocity_limit
        pull = clamp(clamp(pull, -stoppable, stoppable), -fastest - joint.kd * velocity, fastest - joint.kd * velocity)
    return command.effort + pull + joint.kd * velocity, gain


@kernel
def _at_voltage(joint: Joint, voltage: float, velocity: float) -> Line:
    """A DC motor's effort at a velocity, and how fast back-EMF lowers it with more."""
    effort = joint.effort_per_volt * (voltage - joint.back_emf * velocity)
    slope = joint.effort_per_volt * joint.back_emf
    if joint.saturation == math.inf:
        return effort, slope
    share = math.tanh(effort / joint.saturation)
    return joint.saturation * share, slope * (1.0 - share * share)


@inline
def motor_law(
    joint: Joint, command: Command, memory: JointMemory, state: State, inertia: float, timestep: float
) -> MotorLaw:
    bias, gain = _servo(joint, command, memory, state.positions[joint.coordinate], inertia, timestep)
    limit, velocity = joint.effort_limit, state.velocities[joint.dof]
    if joint.voltage == 0.0:
        return MotorLaw(bias, gain, -limit, limit)
    least, most = _at_voltage(joint, -joint.voltage, velocity)[0], _at_voltage(joint, joint.voltage, velocity)[0]
    demand, slack = bias - gain * velocity, 1e-3 * (most - least)
    # While the supply is what limits the effort, follow the motor's own line, so that back-EMF is implicit.
    if command.holds_voltage:
        voltage = clamp(command.voltage, -joint.voltage, joint.voltage)
    elif min(demand, memory.effort + slack) > most:
        voltage = joint.voltage
    elif max(demand, memory.effort - slack) < least:
        voltage = -joint.voltage
    else:
        return MotorLaw(bias, gain, clamp(least, -limit, limit), clamp(most, -limit, limit))
    effort, slope = _at_voltage(joint, voltage, velocity)
    return MotorLaw(effort + slope * velocity, slope, -limit, limit)


@kernel
def faulty_law(
    law: MotorLaw, fault: ActuatorFault, joint: Joint, command: Command, memory: JointMemory, timestep: float
) -> MotorLaw:
    """A stuck joint is held by a spring that starts from last step's effort, so that it does not creep."""
    if fault.stuck:
        return MotorLaw(memory.effort, joint.stiffness * timestep, -math.inf, math.inf)
    share = fault.strength if command.holds_voltage else 1.0
    return MotorLaw(share * law.bias, share * law.gain, fault.strength * law.lower, fault.strength * law.upper)


@inline
def next_integral(
    joint: Joint, command: Command, memory: JointMemory, effort: float, velocity: float, timestep: float
) -> float:
    """The velocity loop's integral. It stands still while the motor falls short, so that it cannot wind up."""
    if command.holds_position or not command.holds_velocity:
        return 0.0
    lag = command.velocity - velocity
    wanted = command.effort + memory.integral + (joint.kd + timestep * joint.kp) * lag
    if abs(wanted - effort) > 1e-6 * joint.effort_limit:
        return memory.integral
    return memory.integral + timestep * joint.kp * lag
