"""What the faults in force do to motors, sensors, packets and the air."""

import math
from typing import Final, NamedTuple

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import ZERO, Vec3
from sim_core.rigid.model.state import Control, Fault
from sim_core.rigid.model.workspace import Workspace

WEAK_MOTOR: Final = 0  # a dead one has no strength
STUCK_MOTOR: Final = 1
DROPOUT: Final = 2
BIAS: Final = 3
FREEZE: Final = 4
DELAY: Final = 5
PACKET_LOSS: Final = 6
GUST: Final = 7


class SensorFault(NamedTuple):
    """Of one sensor."""

    loss: float  # the chance that a sample is dropped
    delay: int  # steps
    frozen: bool
    bias: Vec3
    second_bias: Vec3


@inline
def _in_force(fault: Fault, step: int) -> bool:
    return fault.start <= step < fault.end


@kernel
def apply_faults(control: Control, step: int, work: Workspace) -> None:
    """Find the motors' faults and add the gusts, each of which rises and falls as 1 - cos."""
    for index in range(len(work.actuator_faults)):
        work.actuator_faults[index].strength, work.actuator_faults[index].stuck = 1.0, False
    for index in range(control.fault_count):
        fault = control.faults[index]
        if not _in_force(fault, step):
            continue
        if fault.kind == WEAK_MOTOR:
            work.actuator_faults[fault.target].strength *= fault.value.x
            work.commands[fault.target].effort *= fault.value.x
        elif fault.kind == STUCK_MOTOR:
            work.actuator_faults[fault.target].stuck = True
        elif fault.kind == GUST:
            work.wind += fault.value * math.sin(math.pi * (step + 0.5 - fault.start) / (fault.end - fault.start)) ** 2


@kernel
def sensor_fault(control: Control, sensor: int, step: int) -> SensorFault:
    kept, delay, frozen, bias, second_bias = 1.0, 0, False, ZERO, ZERO
    for index in range(control.fault_count):
        fault = control.faults[index]
        if fault.target != sensor or not _in_force(fault, step):
            continue
        if fault.kind == DROPOUT:
            kept *= 1.0 - fault.value.x
        elif fault.kind == BIAS:
            bias, second_bias = bias + fault.value, second_bias + fault.second_value
        elif fault.kind == FREEZE:
            frozen = True
        elif fault.kind == DELAY:
            delay = max(delay, int(fault.value.x))
    return SensorFault(1.0 - kept, delay, frozen, bias, second_bias)


@kernel
def packet_loss(control: Control, robot: int, step: int) -> float:
    """The chance that a packet to or from a robot, by its place among the world's, is lost."""
    kept = 1.0
    for index in range(control.fault_count):
        fault = control.faults[index]
        if fault.kind == PACKET_LOSS and fault.target == robot and _in_force(fault, step):
            kept *= 1.0 - fault.value.x
    return 1.0 - kept
