"""A joint's motor: from a command to an effort that is linear in the joint's next velocity, up to its limits.

A velocity loop cannot tell a load from an obstacle until the joint moves. So what it builds up during a stall is kept
apart from its integral, as the breakaway effort. That never drives the joint faster than the command, and is dropped
when the command ends or reverses. What the joint still needs of it once it runs steadily joins the integral.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage_of
from sim_core.jit.structs import Table
from sim_core.maths.rotations import matrix_of_euler_angles, rotation_vector_of
from sim_core.maths.vectors import Vec3, clamp, compose, transpose
from sim_core.rigid.dynamics.inertia import passive_of
from sim_core.rigid.dynamics.kinematics import vector_at
from sim_core.rigid.model.model import NONE, Joint, Model
from sim_core.rigid.model.state import Command, JointMemory, State
from sim_core.rigid.model.workspace import ActuatorFault

Line = tuple[float, float]  # an effort, and its fall with velocity

STALLED = 0.1  # of the commanded velocity
STEADY = 1.0  # 1/s; a joint runs steadily if its acceleration is under this times the commanded velocity


class MotorLaw(NamedTuple):
    """effort = bias - gain * next velocity, within the limits."""

    bias: float  # N m
    gain: float  # N m s/rad
    lower: float  # N m
    upper: float  # N m


@inline
def effort_at(law: MotorLaw, velocity: float) -> float:
    return clamp(law.bias - law.gain * velocity, law.lower, law.upper)


@inline
def _breakaway(command: Command, memory: JointMemory) -> float:
    runs_on = command.holds_velocity and not command.holds_position and memory.breakaway * command.velocity > 0.0
    return memory.breakaway if runs_on else 0.0


@inline
def is_idle(command: Command) -> bool:
    return not (command.holds_position or command.holds_velocity or command.holds_voltage or command.effort != 0.0)


@inline
def velocity_range(joint: Joint, command: Command, memory: JointMemory) -> tuple[float, float]:
    """Beyond it, the motor brakes with all its effort. A motor with no command leaves its joint free."""
    if is_idle(command):
        return -math.inf, math.inf
    breakaway, limit = _breakaway(command, memory), joint.velocity_limit
    return command.velocity if breakaway < 0.0 else -limit, command.velocity if breakaway > 0.0 else limit


@inline
def position_error(model: Model, joint: Joint, command: Command, state: State, commands: Table[Command]) -> float:
    """For part of a ball joint, one part of the rotation vector that leads to the commanded pose."""
    axis = passive_of(model, joint.dof).ball_axis
    if axis == NONE:
        return command.position - state.positions[joint.coordinate]
    return _ball_error(model, joint.dof - axis, state, commands)[axis]


@inline
def _target(model: Model, dof: int, state: State, commands: Table[Command]) -> float:
    index = model.dofs[dof].joint
    return (
        commands[index].position if commands[index].holds_position else state.positions[model.joints[index].coordinate]
    )


@stage_of("balls")
def _ball_error(model: Model, dof: int, state: State, commands: Table[Command]) -> Vec3:
    x, y = _target(model, dof, state, commands), _target(model, dof + 1, state, commands)
    target = matrix_of_euler_angles(Vec3(x, y, _target(model, dof + 2, state, commands)))
    present = matrix_of_euler_angles(vector_at(state.positions, passive_of(model, dof).coordinate))
    return rotation_vector_of(compose(target, transpose(present)))


@inline
def servo(joint: Joint, command: Command, memory: JointMemory, error: float, inertia: float, timestep: float) -> Line:
    """A position is held by kp (target - q) + kd (target velocity - v), with q and v at the end of the step.

    A velocity alone is held by the same law about a target that moves at that velocity, which makes it a PI loop.
    """
    if not (command.holds_position or command.holds_velocity):
        return command.effort, 0.0
    gain, velocity = joint.kd + timestep * joint.kp, command.velocity
    if not command.holds_position:
        return command.effort + memory.integral + _breakaway(command, memory) + gain * velocity, gain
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
def motor_law(joint: Joint, command: Command, memory: JointMemory, line: Line, state: State) -> MotorLaw:
    """A servo's line, within what the motor and its supply can give."""
    (bias, gain), limit, velocity = line, joint.effort_limit, state.velocities[joint.dof]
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
def _part_of(effort: float, most: float) -> float:
    """As much of an effort as lies between zero and `most`."""
    return clamp(effort, min(most, 0.0), max(most, 0.0))


@inline
def next_integrals(
    joint: Joint, command: Command, state: State, memory: JointMemory, effort: float, velocity: float, timestep: float
) -> tuple[float, float]:
    """The velocity loop's integral and breakaway effort, after a step with this effort and this velocity at its end."""
    if command.holds_position or not command.holds_velocity:
        return 0.0, 0.0
    integral, breakaway, lag = memory.integral, _breakaway(command, memory), command.velocity - velocity
    excess = command.effort + integral + breakaway + (joint.kd + timestep * joint.kp) * lag - effort
    if abs(excess) > 1e-6 * joint.effort_limit:
        if excess * lag > 0.0:  # the motor falls short, so more would only wind up
            return integral, breakaway
        unused = _part_of(excess, breakaway)
        integral, breakaway = integral - _part_of(excess - unused, integral), breakaway - unused
    stop = joint.upper if lag > 0.0 else joint.lower
    if math.copysign(1.0, lag) * (stop - state.positions[joint.coordinate] - timestep * velocity) <= 0.0:
        return integral, breakaway
    growth = timestep * joint.kp * lag
    if velocity * command.velocity < STALLED * command.velocity**2:
        return integral, breakaway + growth
    if abs(velocity - state.velocities[joint.dof]) <= timestep * STEADY * abs(command.velocity):
        return integral + breakaway + growth, 0.0
    return integral + growth, breakaway
