"""Noise and drift for readers. Both depend on the step alone."""

import math
from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from sim_core.assembly.sensors import draw_axes
from sim_core.description.data import Floats
from sim_core.description.sensors.noise import Flaws
from sim_core.jit.kernel import kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Single, Struct, Table
from sim_core.maths.gathers import load, store
from sim_core.maths.lanes import WIDTH, log2
from sim_core.rigid.model.model import Axis, Drift
from sim_core.rigid.sampling.noise import FIRST_DRIFT_CHANNEL, gaussian, growth, measured, uniform

ONCE = 2**63  # in place of a step, for what a device keeps for life


def draws(stream: int, step: int = ONCE) -> np.random.Generator:
    """The step may be negative, as it is for the sample before an encoder's first."""
    return np.random.default_rng([stream, step % 2**64])


SPARE_GAUSSIANS: Final = 32  # a table of them needs so much more room, for lanes of any width


@stage
def draw_gaussians(stream: int, step: int, channel: int, count: int, out: Table[Single]) -> None:
    """Standard normal numbers, from fewer than count + SPARE_GAUSSIANS channels from one on (Box and Muller).

    The first 30 bits of a channel's uniform number give a radius, and the rest an angle.
    """
    half = (count + SPARE_GAUSSIANS - 1) // SPARE_GAUSSIANS * (SPARE_GAUSSIANS // 2)
    for place in range(half):
        bits = int(uniform(stream, step, channel + place) * 2.0**53)
        out[place], out[half + place] = bits >> 23, bits & (1 << 23) - 1
    for place in range(0, half, WIDTH):
        radius = math.sqrt(max(-2.0 * math.log(2.0) * log2((load(out, place) + 0.5) * 2.0**-30), 0.0))
        angle = (load(out, half + place) * 2.0**-23 - 0.5) * (0.5 * math.pi)  # a quarter of the whole
        square = angle * angle
        sine = angle * (1.0 + square * (square * (1.0 / 120.0 - square * (1.0 / 5040.0)) - 1.0 / 6.0))
        cosine = 1.0 + square * (square * (1.0 / 24.0 + square * (square * (1.0 / 40320.0) - 1.0 / 720.0)) - 0.5)
        sine, cosine = 2.0 * sine * cosine, 1.0 - 2.0 * sine * sine
        store(out, place, 2.0 * sine * cosine * radius)
        store(out, half + place, (1.0 - 2.0 * sine * sine) * radius)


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
