"""The way from a sensor's sample to its delivery, on which latency and faults act."""

from sim_core.faults.effects import Trouble
from sim_core.maths.kernel import inline, kernel
from sim_core.model.model import NONE, Sensor
from sim_core.model.state import Outlet, Sample, State
from sim_core.sensors.sampling import uniform

LOSS_CHANNEL = -1  # of a sensor's noise


@inline
def sample_in(sensor: Sensor, state: State, slot: int) -> Sample:
    return state.samples[sensor.first_slot + slot % sensor.slots]


@inline
def values_in(sensor: Sensor, slot: int) -> int:
    """Where a slot's values start, among the state's."""
    return sensor.first_value + slot % sensor.slots * sensor.width


@kernel
def admit_sample(sensor: Sensor, outlet: Outlet, trouble: Trouble, state: State) -> int:
    """Enter this step's sample. Returns where its values are to be written, or NONE if it is lost or frozen."""
    step = state.step
    if trouble.loss > 0.0 and uniform(sensor.stream, step, LOSS_CHANNEL) < trouble.loss:
        return NONE
    due, newest = step + sensor.latency + trouble.delay, outlet.slot + outlet.waiting
    frozen = trouble.frozen and (outlet.has_delivered or outlet.waiting > 0)
    while outlet.waiting > 0 and sample_in(sensor, state, outlet.slot + outlet.waiting).due >= due:
        outlet.waiting -= 1  # overtaken, as a delay ends
    if due == step:  # in place, so that the rest of the ring is never touched
        outlet.has_delivered, state.delivery_step = True, step
    else:
        outlet.waiting += 1
    sample, earlier = sample_in(sensor, state, outlet.slot + outlet.waiting), sample_in(sensor, state, newest)
    place = values_in(sensor, outlet.slot + outlet.waiting)
    sample.due, sample.stamp = due, step
    sample.source, sample.bias = (earlier.source, earlier.bias) if frozen else (step, trouble.bias)
    if not frozen:
        return place
    for index in range(sensor.width):
        state.sample_values[place + index] = state.sample_values[values_in(sensor, newest) + index]
    return NONE


@inline
def deliver_due(sensor: Sensor, outlet: Outlet, state: State) -> None:
    if outlet.waiting > 0 and sample_in(sensor, state, outlet.slot + 1).due <= state.step:
        outlet.slot, outlet.waiting = (outlet.slot + 1) % sensor.slots, outlet.waiting - 1
        outlet.has_delivered, state.delivery_step = True, state.step


@inline
def record_view(sensor: Sensor, state: State, place: int) -> None:
    """The positions, the velocities and the sensor's memory."""
    if sensor.casts_rays:
        state.ruts.watched_step = state.step
    for table in (state.positions, state.velocities):
        for index in range(len(table)):
            state.sample_values[place + index] = table[index]
        place += len(table)
    for index in range(sensor.memory_width):
        state.sample_values[place + index] = state.sensor_memories[sensor.first_memory + index]
