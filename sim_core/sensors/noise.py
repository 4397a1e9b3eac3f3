"""Noise and drift for readers that work in numpy. Both depend on the step alone."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from sim_core.assembly.sensors import draw_axes
from sim_core.description.data import Floats
from sim_core.description.sensors.noise import Flaws
from sim_core.jit.kernel import kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.model.model import Axis, Drift
from sim_core.rigid.sampling.noise import FIRST_DRIFT_CHANNEL, gaussian, growth, measured

ONCE = 2**63  # in place of a step, for what a device keeps for life


def draws(stream: int, step: int = ONCE) -> np.random.Generator:
    """The step may be negative, as it is for the sample before an encoder's first."""
    return np.random.default_rng([stream, step % 2**64])


LAST_STEP = 2**44


@kernel
def drift_at(stream: int, step: int, channel: int, decay: float, start: float) -> float:
    """A path of dx = -decay x dt + dW, with time in steps.

    The ends of all time are drawn first, then the middle given both ends, and so on down to the step. So any step
    costs a few dozen numbers, and all steps lie on one path.
    """
    if step <= 0:
        return start
    first, span, early = 0, LAST_STEP, start
    late = start * math.exp(-decay * span) + math.sqrt(growth(decay, float(span))) * gaussian(stream, span, channel)
    while step > first and span > 1:
        span //= 2
        kept = math.exp(-decay * span)
        spread = math.sqrt(growth(decay, float(span)) / (1.0 + kept * kept))
        middle = (early + late) * kept / (1.0 + kept * kept) + spread * gaussian(stream, first + span, channel)
        if step >= first + span:
            first, early = first + span, middle
        else:
            late = middle
    return early


class Device(Struct):
    stream: int
    timestep: float  # s
    period: float  # s
    axes: Table[Axis]
    drifts: Table[Drift]


@stage
def _measure(device: Device, step: int, values: Table[float]) -> None:
    for index in range(len(device.drifts)):
        drift = device.drifts[index]
        path = drift_at(device.stream, step, FIRST_DRIFT_CHANNEL + drift.number, drift.decay * device.timestep, 0.0)
        values[drift.axis] += drift.density * math.sqrt(device.timestep) * path
    for axis in range(len(values)):
        values[axis] = measured(device.axes[axis], values[axis], device.period, device.stream, step, axis)


def build_device(axes: Sequence[Flaws], stream: int, timestep: float, rate: float) -> Callable[[Floats, int], Floats]:
    """What turns the true values at a step into the measured ones."""
    device = Device(stream=stream, timestep=timestep, period=1 / rate, **draw_axes(axes, stream))

    def measure(values: Floats, step: int) -> Floats:
        table = Table.over(float, np.array(values))
        _measure(device, step, table)
        return table.array

    return measure
