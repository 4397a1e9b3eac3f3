"""An IMU. Like a real one it averages over each period, so that short impacts and vibration add up right."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.maths.rotations import Quaternion, quaternion_of, turned
from sim_core.maths.spatial import at_point
from sim_core.maths.vectors import ZERO, Vec3, cross, into, scaled, square
from sim_core.rigid.dynamics.faults import SensorFault
from sim_core.rigid.dynamics.kinematics import mount_pose, put_quaternion, put_vector
from sim_core.rigid.model.model import NONE, Imu, Model, Sensor
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Kinematics, Workspace
from sim_core.rigid.sampling.noise import DRIFTS, FIRST_DRIFT_CHANNEL, gaussian, growth, measured
from sim_core.rigid.sampling.queues import sample_in, values_in

if TYPE_CHECKING:
    from sim_core.assembly.world import Assembly
    from sim_core.description import data
    from sim_core.description.sensors.imu import Imu as Described
    from sim_core.sensors.sight import Reader

# Where the parts of a sample start
ORIENTATION = 0
ANGULAR_VELOCITY = 4
LINEAR_ACCELERATION = 7
IMU_VALUES = 10  # that a board gets
PERIOD = 10
IMU_WIDTH = 11

AXES = 6
IMU_MEMORY = AXES * DRIFTS


@dataclass(frozen=True, eq=False)
class ImuReading:
    time: float  # s
    orientation: NDArray[np.float64] | None  # (x, y, z, w), against the world
    angular_velocity: NDArray[np.float64]  # rad/s, in the sensor's frame
    linear_acceleration: NDArray[np.float64]  # m/s^2, in the sensor's frame; +g upwards at rest
    period: float  # s before `time`, over which those two are averaged


def imu_reading(imu: "Described", time: Any, values: NDArray[np.float64]) -> ImuReading:
    """From a sample's values, or from a row of them for each world of a batch."""
    orientation = values[..., :ANGULAR_VELOCITY] if imu.orientation else None
    spin, force = values[..., ANGULAR_VELOCITY:LINEAR_ACCELERATION], values[..., LINEAR_ACCELERATION:PERIOD]
    return ImuReading(time, orientation, spin, force, values.T[PERIOD])


def build_reader(imu: "Described", _robot: "data.Robot", _parts: "Assembly") -> "Reader":
    return lambda sight: imu_reading(imu, sight.time, sight.values.copy())


@stage
def feel_step(model: Model, state: State, work: Workspace) -> None:
    """Add the specific force and angular velocity of the step just solved to each IMU's sums."""
    for index in range(len(model.imus)):
        mount = model.imus[index].mount
        acceleration, dof = work.loads[mount.body].bias_acceleration, model.bodies[mount.body].last_dof
        while dof != NONE:
            change = work.velocities[dof] - state.velocities[dof]
            acceleration += work.kinematics.motions[dof] * (change / model.timestep)
            dof = model.dofs[dof].parent
        position, rotation = mount_pose(mount, work.kinematics)
        body = work.kinematics.bodies[mount.body]
        offset = position - body.reference
        force = at_point(acceleration, offset) + cross(body.velocity.angular, at_point(body.velocity, offset))
        state.imus[index].force_sum += into(rotation, force) * (1.0 / model.substeps)
        spin = body.velocity.angular + acceleration.angular * model.timestep
        state.imus[index].spin_sum += into(rotation, spin) * (1.0 / model.substeps)


@kernel
def close_period(model: Model, sensor: Sensor, state: State) -> None:
    """Turn the sums into means, and let the biases drift. That goes on while samples are lost."""
    memory, drifts = state.imus[sensor.part], model.imus[sensor.part].drifts
    steps, memory.step = state.step - memory.step, state.step
    if steps <= 0:
        return
    memory.force, memory.force_sum = memory.force_sum * (1.0 / steps), ZERO
    memory.spin, memory.spin_sum = memory.spin_sum * (1.0 / steps), ZERO
    memory.period, memory.has_felt = steps * model.substeps * model.timestep, True
    for index in range(len(drifts)):
        drift = drifts[index]
        place, push = sensor.first_memory + drift.number, drift.density * math.sqrt(growth(drift.decay, memory.period))
        state.sensor_memories[place] *= math.exp(-drift.decay * memory.period)
        state.sensor_memories[place] += push * gaussian(sensor.stream, state.step, FIRST_DRIFT_CHANNEL + drift.number)


@inline
def _orientation(imu: Imu, kinematics: Kinematics, step: int) -> Quaternion:
    if not imu.has_orientation:
        return Quaternion(0.0, 0.0, 0.0, 0.0)
    orientation, stream = quaternion_of(mount_pose(imu.mount, kinematics)[1]), imu.stream
    if square(imu.orientation_noise) == 0.0:
        return orientation
    draws = Vec3(gaussian(stream, step, AXES), gaussian(stream, step, AXES + 1), gaussian(stream, step, AXES + 2))
    return turned(orientation, scaled(draws, imu.orientation_noise))


@kernel
def sample_imu(
    model: Model, sensor: Sensor, fault: SensorFault, kinematics: Kinematics, state: State, place: int
) -> None:
    imu, memory, values = model.imus[sensor.part], state.imus[sensor.part], state.sample_values
    put_quaternion(values, place + ORIENTATION, _orientation(imu, kinematics, state.step))
    put_vector(values, place + ANGULAR_VELOCITY, imu.gyroscope_matrix @ memory.spin + fault.second_bias)
    put_vector(values, place + LINEAR_ACCELERATION, imu.accelerometer_matrix @ memory.force + fault.bias)
    values[place + PERIOD], first = memory.period, place + ANGULAR_VELOCITY
    for index in range(len(imu.drifts)):
        values[first + imu.drifts[index].axis] += state.sensor_memories[sensor.first_memory + imu.drifts[index].number]
    for axis in range(AXES):
        value = values[first + axis]
        values[first + axis] = measured(imu.axes[axis], value, memory.period, imu.stream, state.step, axis)


@inline
def start_imus(model: Model, state: State, kinematics: Kinematics) -> None:
    for index in range(len(model.imus)):
        imu, memory = model.imus[index], state.imus[index]
        if not memory.has_felt:
            _, rotation = mount_pose(imu.mount, kinematics)
            memory.force = into(rotation, -model.gravity) if imu.starts_supported else ZERO
            memory.spin = into(rotation, kinematics.bodies[imu.mount.body].velocity.angular)
            memory.period = model.substeps * model.timestep / model.sensors[imu.sensor].samples_per_step


@kernel
def delivered_imu(model: Model, state: State, index: int) -> tuple[int, int]:
    """The stamp of an IMU's latest delivery, or NONE, and where its IMU_VALUES are among the state's sample values."""
    sensor, queue = model.sensors[model.imus[index].sensor], state.sample_queues[model.imus[index].sensor]
    return sample_in(sensor, state, queue.slot).stamp if queue.has_delivered else NONE, values_in(sensor, queue.slot)
