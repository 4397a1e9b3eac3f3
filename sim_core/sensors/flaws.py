"""Noise, drift, saturation and rounding on one axis of a sensor."""

import math

import numpy as np

from sim_core.maths.kernel import inline, kernel
from sim_core.maths.vectors import clamp
from sim_core.model.model import Axis
from sim_core.sensors.sampling import gaussian

DRIFTS = 6  # on one axis, at most
FIRST_DRIFT_CHANNEL = 16  # of a sensor's noise


@kernel
def measured(axis: Axis, value: float, period: float, stream: int, step: int, channel: int) -> float:
    """The output for a value that has its drift already, averaged over a period [s]."""
    value += axis.bias
    variance = axis.noise**2 + axis.noise_density**2 / period
    if variance > 0.0:
        value += math.sqrt(variance) * gaussian(stream, step, channel)
    if axis.resolution > 0.0:
        value = np.rint(value / axis.resolution) * axis.resolution
    return clamp(value, -axis.range, axis.range)


@inline
def growth(decay: float, seconds: float) -> float:
    """The variance that dx = -decay x dt + dW gains in that time."""
    return -math.expm1(-2.0 * decay * seconds) / (2.0 * decay) if decay > 0.0 else seconds
