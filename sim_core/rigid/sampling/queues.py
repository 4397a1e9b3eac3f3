"""The way from a sensor's sample to its delivery, on which latency and faults act."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description.data import Floats
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import call_at, stage
from sim_core.rigid.dynamics.faults import SensorFault, sensor_fault
from sim_core.rigid.model.declared import Arrays, Renumbering, Stateful
from sim_core.rigid.model.model import NONE, Model, Sensor
from sim_core.rigid.model.state import Control, Sample, SampleQueue, State
from sim_core.rigid.model.workspace import OK, Workspace
from sim_core.rigid.sampling.noise import is_due, uniform

LOSS_CHANNEL = -1  # of a sensor's noise


@inline
def sample_in(sensor: Sensor, state: State, slot: int) -> Sample:
    return state.samples[sensor.first_slot + slot % sensor.slots]


@inline
def values_in(sensor: Sensor, slot: int) -> int:
    """Where a slot's values start, among the state's."""
    return sensor.first_value + slot % sensor.slots * sensor.width


@kernel
def admit_sample(sensor: Sensor, queue: SampleQueue, fault: SensorFault, state: State) -> int:
    """Enter this step's sample. Returns where its values are to be written, or NONE if it is lost or frozen."""
    step = state.step
    if fault.loss > 0.0 and uniform(sensor.stream, step, LOSS_CHANNEL) < fault.loss:
        return NONE
    due, newest = step + sensor.latency + fault.delay, queue.slot + queue.waiting
    frozen = fault.frozen and (queue.has_delivered or queue.waiting > 0)
    while queue.waiting > 0 and sample_in(sensor, state, queue.slot + queue.waiting).due >= due:
        queue.waiting -= 1  # overtaken, as a delay ends
    if due == step:  # in place, so that the rest of the ring is never touched
        queue.has_delivered, state.delivery_step = True, step
    else:
        queue.waiting += 1
    sample, earlier = sample_in(sensor, state, queue.slot + queue.waiting), sample_in(sensor, state, newest)
    place = values_in(sensor, queue.slot + queue.waiting)
    sample.due, sample.stamp = due, step
    sample.source, sample.bias = (earlier.source, earlier.bias) if frozen else (step, fault.bias)
    if not frozen:
        return place
    for index in range(sensor.width):
        state.sample_values[place + index] = state.sample_values[values_in(sensor, newest) + index]
    return NONE


@inline
def deliver_due(sensor: Sensor, queue: SampleQueue, state: State) -> None:
    if queue.waiting > 0 and sample_in(sensor, state, queue.slot + 1).due <= state.step:
        queue.slot, queue.waiting = (queue.slot + 1) % sensor.slots, queue.waiting - 1
        queue.has_delivered, state.delivery_step = True, state.step


@stage
def sample_view(
    _data: int, sensor: Sensor, _model: Model, state: State, _control: Control, _work: Workspace, place: int
) -> int:
    """The positions, the velocities and the sensor's memory."""
    if place == NONE:
        return OK
    if sensor.casts_rays:
        state.scan_step = state.step
    for table in (state.positions, state.velocities):
        for index in range(len(table)):
            state.sample_values[place + index] = table[index]
        place += len(table)
    for index in range(sensor.memory_width):
        state.sample_values[place + index] = state.sensor_memories[sensor.first_memory + index]
    return OK


_HELD = "delivered", "stamps", "values"
Held = tuple[bool, NDArray[Any], Floats]  # whether the first was delivered, the samples, and a row of values for each


def _ring(model: Model, state: State, index: int) -> tuple[NDArray[Any], Floats]:
    sensor = model.sensors[index]
    values = state.sample_values.array[sensor.first_value :][: sensor.slots * sensor.width]
    return state.samples.array[sensor.first_slot :][: sensor.slots], values.reshape(sensor.slots, sensor.width)


def held_samples(model: Model, state: State, index: int) -> Held:
    """Copies of the sample last delivered, and of those that wait."""
    queue, (samples, values) = state.sample_queues[index], _ring(model, state, index)
    slots = (queue.slot + np.arange(queue.waiting + 1)) % len(samples)
    return bool(queue.has_delivered), samples[slots], values[slots]


def put_samples(model: Model, state: State, index: int, held: Held) -> None:
    queue, (samples, values), count = state.sample_queues[index], _ring(model, state, index), len(held[1])
    queue.slot, queue.waiting = 0, count - 1
    queue.has_delivered, samples[:count], values[:count] = held


def held_arrays(index: int, held: Held) -> Arrays:
    return {f"samples/{index}/{name}": np.asarray(part) for name, part in zip(_HELD, held, strict=True)}


class HeldSamples(Stateful):
    """The samples that sensors have last delivered or have yet to. The rest of their rings is never touched."""

    state: State

    def __init__(self, model: Model, state: State) -> None:
        self.tag, self.state, self._model = "samples", state, model

    def save(self) -> Arrays:
        arrays = Arrays()
        for index in range(len(self._model.sensors)):
            arrays |= held_arrays(index, held_samples(self._model, self.state, index))
        return arrays

    def load(self, arrays: Arrays) -> None:
        for index in range(len(self._model.sensors)):
            delivered, stamps, values = (arrays[f"samples/{index}/{name}"] for name in _HELD)
            put_samples(self._model, self.state, index, (bool(delivered), stamps, values))

    def move_clock(self, jump: int) -> None:
        for field in ("due", "stamp", "source"):
            self.state.samples.array[field] += jump

    def carry_from(self, old: Stateful, numbers: Renumbering) -> None:
        """A view that is on its way shows what was spawned since as it starts."""
        assert isinstance(old, HeldSamples)
        before, after = (
            np.append(items["coordinates"], len(state.positions) + items["dofs"])
            for items, state in ((numbers.before, old.state), (numbers.after, self.state))
        )
        present = np.append(self.state.positions.array, self.state.velocities.array)
        for earlier, later in zip(numbers.before["sensors"], numbers.after["sensors"], strict=True):
            delivered, samples, values = held_samples(old._model, old.state, earlier)
            if old._model.sensors[earlier].is_view:
                views = np.tile(present, (len(samples), 1))
                views[:, after] = values[:, before]
                values = np.hstack([views, values[:, len(old.state.positions) + len(old.state.velocities) :]])
            put_samples(self._model, self.state, later, (delivered, samples, values))


# The sensors' part of a step. Each sensor names up to three stages, which all return a status:
#
# - `feel(data, sensor, model, state, work)` follows every step, while the workspace has its first kinematics;
# - `follow`, with the same arguments, comes next, when they are those that it has led to;
# - `sample(data, sensor, model, state, control, work, place)` writes a sample among the state's values, whenever one is
#   due. The place is NONE if the sample is lost or frozen.


@stage
def feel_step(model: Model, state: State, work: Workspace) -> None:
    for index in range(len(model.sensors)):
        sensor = model.sensors[index]
        if sensor.feel != 0:
            call_at(sensor.feel, (sensor.data, sensor, model, state, work))


@stage
def sample_sensors(model: Model, state: State, control: Control, work: Workspace) -> int:
    """One that fails does not keep the others from their samples."""
    status = OK
    for index in range(len(model.sensors)):
        sensor, queue = model.sensors[index], state.sample_queues[index]
        if state.step == 0:  # which may be started from again and again
            queue.waiting, queue.has_delivered = 0, False
        if sensor.follow != 0:
            call_at(sensor.follow, (sensor.data, sensor, model, state, work))
        if is_due(state.step, sensor.samples_per_step) and not (sensor.needs_step and state.step == 0):
            place = admit_sample(sensor, queue, sensor_fault(control, index, state.step), state)
            status = max(status, call_at(sensor.sample, (sensor.data, sensor, model, state, control, work, place)))
        deliver_due(sensor, queue, state)
    return status
