"""What encoders keep in a step.

Their memory is the steps since the last sample, and each joint's position then. A sample adds the positions now.
"""

from sim_core.jit.stages import stage_of
from sim_core.rigid.model.model import NONE, Model, Sensor
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import OK, Workspace


@stage_of("encoders")
def count_step(_data: int, sensor: Sensor, _model: Model, state: State, _work: Workspace) -> int:
    state.sensor_memories[sensor.first_memory] += 1.0
    return OK


@stage_of("encoders")
def sample_encoders(
    _data: int, sensor: Sensor, model: Model, state: State, _control: Control, _work: Workspace, place: int
) -> int:
    """The place may be NONE. Before step zero, each joint has moved as it does at the start."""
    memory, first, count = state.sensor_memories, sensor.first_memory, len(sensor.joints)
    if state.step == 0:
        memory[first] = round(1.0 / sensor.samples_per_step)
    for index in range(count):
        joint = model.joints[sensor.joints[index]]
        position = state.positions[joint.coordinate]
        if state.step == 0:
            period = memory[first] * model.timestep
            memory[first + 1 + index] = position - state.velocities[joint.dof] * period
        if place != NONE:
            state.sample_values[place] = memory[first]
            state.sample_values[place + 1 + index] = memory[first + 1 + index]
            state.sample_values[place + 1 + count + index] = position
        memory[first + 1 + index] = position
    memory[first] = 0.0
    return OK
