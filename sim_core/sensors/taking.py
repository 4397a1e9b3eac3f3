"""The sensors' part of a step."""

from sim_core.faults.effects import sensor_trouble
from sim_core.maths.kernel import inline
from sim_core.maths.linking import stage
from sim_core.model.model import BUMPER, ENCODER, IMU, NONE, SWEEP, WRENCH, Model
from sim_core.model.state import Control, State
from sim_core.model.workspace import Workspace
from sim_core.sensors.counting import sample_encoders
from sim_core.sensors.feeling import sample_forces
from sim_core.sensors.imu import close_period, sample_imu, start_imus
from sim_core.sensors.outlets import admit_sample, deliver_due, record_view
from sim_core.sensors.sampling import is_due
from sim_core.sensors.trail import extend_trail


@inline
def _take_sample(model: Model, state: State, control: Control, work: Workspace, index: int) -> None:
    sensor, trouble = model.sensors[index], sensor_trouble(control, index, state.step)
    feels = sensor.kind in (WRENCH, BUMPER)
    if feels and state.step == 0:  # no force has acted yet, and a zero would spoil a tare
        return
    place = admit_sample(sensor, state.outlets[index], trouble, state)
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
        sample_imu(model, sensor, trouble, work.kinematics, state, place)


@stage
def sample_sensors(model: Model, state: State, control: Control, work: Workspace) -> None:
    for index in range(len(model.sensors)):
        if model.sensors[index].kind == SWEEP:
            extend_trail(model.sensors[index], state, work.kinematics)
        if model.sensors[index].kind == ENCODER:
            state.sensor_memories[model.sensors[index].first_memory] += 1.0
        if is_due(state.step, model.sensors[index].samples_per_step):
            _take_sample(model, state, control, work, index)
        deliver_due(model.sensors[index], state.outlets[index], state)


@stage
def start_sensors(model: Model, state: State, control: Control, work: Workspace) -> None:
    """At step zero, forget any samples and take the first."""
    start_imus(model, state, work.kinematics)
    for index in range(len(state.outlets)):
        state.outlets[index].waiting, state.outlets[index].has_delivered = 0, False
    sample_sensors(model, state, control, work)
