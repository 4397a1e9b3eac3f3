"""An IMU. Like a real one it averages the specific force over each period, so short impacts are not missed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sim_core.dynamics.kinematics import mount_pose, put_quaternion, put_vector
from sim_core.faults.effects import Trouble
from sim_core.maths.kernel import inline, kernel
from sim_core.maths.linking import stage
from sim_core.maths.rotations import quaternion_of
from sim_core.maths.spatial import at_point
from sim_core.maths.vectors import ZERO, Vec3, cross, into
from sim_core.model.model import NONE, Imu, Model
from sim_core.model.state import ImuState, State
from sim_core.model.workspace import Kinematics, Workspace
from sim_core.sensors.outlets import sample_in, values_in
from sim_core.sensors.sampling import gaussian

if TYPE_CHECKING:
    from sim_core.assembly.world import Assembly
    from sim_core.description import data
    from sim_core.sensors.sight import Reader, Sight

# Where the parts of a sample start
ORIENTATION = 0
ANGULAR_VELOCITY = 4
LINEAR_ACCELERATION = 7
IMU_VALUES = 10


@dataclass(frozen=True, eq=False)
class ImuReading:
    time: float  # s
    orientation: NDArray[np.float64]  # (x, y, z, w), against the world
    angular_velocity: NDArray[np.float64]  # rad/s, in the sensor's frame
    linear_acceleration: NDArray[np.float64]  # m/s^2, in the sensor's frame; +g upwards at rest


def build_reader(_sensor: "data.Sensor", _robot: "data.Robot", _parts: "Assembly") -> "Reader":
    def read(sight: "Sight") -> ImuReading:
        values = sight.values.copy()
        spin = values[ANGULAR_VELOCITY:LINEAR_ACCELERATION]
        return ImuReading(sight.time, values[:ANGULAR_VELOCITY], spin, values[LINEAR_ACCELERATION:])

    return read


@stage
def feel_step(model: Model, state: State, work: Workspace) -> None:
    """Add the specific force of the step just solved to each IMU's sum."""
    for index in range(len(model.imus)):
        mount = model.imus[index].mount
        acceleration, freedom = work.loads[mount.body].drift, model.bodies[mount.body].last_freedom
        while freedom != NONE:
            change = work.velocities[freedom] - state.velocities[freedom]
            acceleration += work.kinematics.motions[freedom] * (change / model.timestep)
            freedom = model.freedoms[freedom].parent
        position, rotation = mount_pose(mount, work.kinematics)
        body = work.kinematics.bodies[mount.body]
        offset = position - body.reference
        force = at_point(acceleration, offset) + cross(body.velocity.angular, at_point(body.velocity, offset))
        state.imus[index].force_sum += into(rotation, force) * (1.0 / model.substeps)


@inline
def _noise(imu: Imu, step: int, channel: int) -> Vec3:
    stream = imu.stream
    return Vec3(
        gaussian(stream, step, channel), gaussian(stream, step, channel + 1), gaussian(stream, step, channel + 2)
    )


@inline
def close_period(memory: ImuState, step: int) -> None:
    if step > memory.step:
        memory.force, memory.force_sum = memory.force_sum * (1.0 / (step - memory.step)), ZERO
        memory.has_felt = True
    memory.step = step


@kernel
def sample_imu(imu: Imu, memory: ImuState, trouble: Trouble, kinematics: Kinematics, state: State, place: int) -> None:
    _, rotation = mount_pose(imu.mount, kinematics)
    spin = into(rotation, kinematics.bodies[imu.mount.body].velocity.angular) + trouble.second_bias
    force, values = memory.force + trouble.bias, state.sample_values
    put_quaternion(values, place + ORIENTATION, quaternion_of(rotation))
    put_vector(values, place + ANGULAR_VELOCITY, spin + _noise(imu, state.step, 3) * imu.gyroscope_noise)
    put_vector(values, place + LINEAR_ACCELERATION, force + _noise(imu, state.step, 0) * imu.accelerometer_noise)


@inline
def start_imus(model: Model, state: State, kinematics: Kinematics) -> None:
    for index in range(len(model.imus)):
        if model.imus[index].starts_supported and not state.imus[index].has_felt:
            state.imus[index].force = into(mount_pose(model.imus[index].mount, kinematics)[1], -model.gravity)


@kernel
def delivered_imu(model: Model, state: State, index: int) -> tuple[int, int]:
    """The stamp of an IMU's latest delivery, or NONE, and where its IMU_VALUES are among the state's sample values."""
    sensor, outlet = model.sensors[model.imus[index].sensor], state.outlets[model.imus[index].sensor]
    return sample_in(sensor, state, outlet.slot).stamp if outlet.has_delivered else NONE, values_in(sensor, outlet.slot)
