"""The sensors' part of a step."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.rigid.dynamics.faults import sensor_fault
from sim_core.rigid.model.model import BUMPER, ENCODER, IMU, NONE, SWEEP, WRENCH, Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import Workspace
from sim_core.rigid.sampling.encoders import sample_encoders
from sim_core.rigid.sampling.forces import sample_forces
from sim_core.rigid.sampling.noise import is_due
from sim_core.rigid.sampling.queues import admit_sample, deliver_due, record_view
from sim_core.rigid.sampling.trail import extend_trail
from sim_core.sensors.imu import close_period, sample_imu, start_imus


@inline
def _take_sample(model: Model, state: State, control: Control, work: Workspace, index: int) -> None:
    sensor, fault = model.sensors[index], sensor_fault(control, index, state.step)
    feels = sensor.kind in (WRENCH, BUMPER)
    if feels and state.step == 0:  # no force has acted yet, and a zero would spoil a tare
        return
    place = admit_sample(sensor, state.sample_queues[index], fault, state)
    if feels:
        sample_forces(sensor, state, place)
    if sensor.kind == ENCODER:
        sample_encoders(model, sensor, state, place)
    if sensor.kind == IMU:
        close_period(model, sensor, state)
    if place == NONE:
        return
    if sensor.is_view:
        record_view(sensor, state, place)
    elif sensor.kind == IMU:
        sample_imu(model, sensor, fault, work.kinematics, state, place)


@stage
def sample_sensors(model: Model, state: State, control: Control, work: Workspace) -> None:
    for index in range(len(model.sensors)):
        if model.sensors[index].kind == SWEEP:
            extend_trail(model.sensors[index], state, work.kinematics)
        if model.sensors[index].kind == ENCODER:
            state.sensor_memories[model.sensors[index].first_memory] += 1.0
        if is_due(state.step, model.sensors[index].samples_per_step):
            _take_sample(model, state, control, work, index)
        deliver_due(model.sensors[index], state.sample_queues[index], state)


@stage
def start_sensors(model: Model, state: State, control: Control, work: Workspace) -> None:
    """At step zero, forget any samples and take the first."""
    start_imus(model, state, work.kinematics)
    for index in range(len(state.sample_queues)):
        state.sample_queues[index].waiting, state.sample_queues[index].has_delivered = 0, False
    sample_sensors(model, state, control, work)
