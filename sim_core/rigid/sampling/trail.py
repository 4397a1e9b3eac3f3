"""The path that a sweeping sensor took over its last period, as a row of knots with the newest last."""

from typing import Final

from sim_core.jit.stages import stage
from sim_core.maths.rotations import quaternion_of
from sim_core.rigid.dynamics.kinematics import mount_pose, put_quaternion, put_vector
from sim_core.rigid.model.model import Model, Sensor
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import OK, Workspace
from sim_core.rigid.sampling.noise import is_due

SPANS: Final = 32  # between knots, in a period

# In a knot
GAP: Final = 0  # steps to the next knot, or to the present
POSITION: Final = 1
QUATERNION: Final = 4
KNOT: Final = 8

TRAIL: Final = KNOT * (SPANS + 2)


@stage
def extend_trail(_data: int, sensor: Sensor, _model: Model, state: State, work: Workspace) -> int:
    """Before step zero, the sensor has stood where it starts."""
    values, first = state.sensor_memories, sensor.first_memory
    last = first + TRAIL - KNOT
    values[last + GAP] += 1.0
    if not (is_due(state.step, SPANS * sensor.samples_per_step) or is_due(state.step, sensor.samples_per_step)):
        return OK
    for index in range(first, last):
        values[index] = values[index + KNOT]
    position, rotation = mount_pose(sensor.mount, work.kinematics)
    for knot in range(first if state.step == 0 else last, last + KNOT, KNOT):
        values[knot + GAP] = 0.0 if knot == last else 1.0 / (SPANS * sensor.samples_per_step)
        put_vector(values, knot + POSITION, position)
        put_quaternion(values, knot + QUATERNION, quaternion_of(rotation))
    return OK
