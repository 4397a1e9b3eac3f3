"""When a sensor samples, and the noise on each sample. Both depend on the step alone, so replay needs no more state."""

import hashlib
import math

import numpy as np

from sim_core.jit.kernel import inline, kernel
from sim_core.maths.vectors import clamp
from sim_core.rigid.model.model import Axis

STREAMS = 1 << 56


@inline
def is_due(step: int, samples_per_step: float) -> bool:
    """True at step 0 and at the first step of each later period, so that the mean rate is exact."""
    return math.floor(step * samples_per_step + 1e-6) > math.floor((step - 1) * samples_per_step + 1e-6)


@inline
def _scrambled(value: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@inline
def _bits(stream: int, step: int, channel: int) -> np.uint64:
    return _scrambled(_scrambled(_scrambled(np.uint64(stream)) ^ np.uint64(step)) ^ np.uint64(channel))


@kernel
def uniform(stream: int, step: int, channel: int) -> float:
    """From 0 up to 1, independent for each stream, step and channel."""
    return float(_bits(stream, step, channel) >> np.uint64(11)) * 2.0**-53


@kernel
def gaussian(stream: int, step: int, channel: int) -> float:
    """A standard normal number (Box and Muller), likewise."""
    first = _bits(stream, step, channel)
    radius = math.sqrt(-2.0 * math.log((float(first >> np.uint64(11)) + 1.0) * 2.0**-53))
    return radius * math.cos(2.0 * math.pi * float(_scrambled(first) >> np.uint64(11)) * 2.0**-53)


def stream_of(*names: object) -> int:
    """Noise follows the seed and names, so adding another sensor or robot does not change it."""
    return int.from_bytes(hashlib.sha256(repr(names).encode()).digest(), "little") % STREAMS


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
