"""The samples in a sensor's ring, as Python reads and replaces them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description.data import Floats
from sim_core.model.model import Model
from sim_core.model.state import State

Held = tuple[bool, NDArray[Any], Floats]  # whether the first was delivered, the samples, and a row of values for each


def _ring(model: Model, state: State, index: int) -> tuple[NDArray[Any], Floats]:
    sensor = model.sensors[index]
    values = state.sample_values.array[sensor.first_value :][: sensor.slots * sensor.width]
    return state.samples.array[sensor.first_slot :][: sensor.slots], values.reshape(sensor.slots, sensor.width)


def held_samples(model: Model, state: State, index: int) -> Held:
    """Copies of the sample last delivered, and of those that wait."""
    outlet, (samples, values) = state.outlets[index], _ring(model, state, index)
    slots = (outlet.slot + np.arange(outlet.waiting + 1)) % len(samples)
    return bool(outlet.has_delivered), samples[slots], values[slots]


def put_samples(model: Model, state: State, index: int, held: Held) -> None:
    outlet, (samples, values), count = state.outlets[index], _ring(model, state, index), len(held[1])
    outlet.slot, outlet.waiting = 0, count - 1
    outlet.has_delivered, samples[:count], values[:count] = held
