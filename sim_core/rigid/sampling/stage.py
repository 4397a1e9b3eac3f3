"""The sensors' part of a step. Each sensor names up to three stages, which all return a status:

- `feel(data, sensor, model, state, work)` follows every step, while the workspace has its first kinematics;
- `follow`, with the same arguments, comes next, when they are those that it has led to;
- `sample(data, sensor, model, state, control, work, place)` writes a sample among the state's values, whenever one is
  due. The place is NONE if the sample is lost or frozen.
"""

from sim_core.jit.stages import call_at, stage
from sim_core.rigid.dynamics.faults import sensor_fault
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import OK, Workspace
from sim_core.rigid.sampling.noise import is_due
from sim_core.rigid.sampling.queues import admit_sample, deliver_due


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
