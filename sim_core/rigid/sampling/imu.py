"""An IMU. Like a real one it averages over each period, so that short impacts and vibration add up right."""

import math

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage_of
from sim_core.maths.rotations import Quaternion, quaternion_of, turned
from sim_core.maths.spatial import at_point
from sim_core.maths.vectors import ZERO, Vec3, compose, cross, into, scaled, square
from sim_core.rigid.dynamics.faults import sensor_fault
from sim_core.rigid.dynamics.inertia import body_acceleration
from sim_core.rigid.dynamics.kinematics import mount_pose, put_quaternion, put_vector
from sim_core.rigid.model.model import NONE, Imu, Model, Sensor
from sim_core.rigid.model.state import Control, ImuState, State
from sim_core.rigid.model.workspace import OK, Kinematics, Workspace
from sim_core.rigid.sampling.noise import DRIFTS, FIRST_DRIFT_CHANNEL, gaussian, growth, measured
from sim_core.rigid.sampling.queues import sample_in, values_in

# Where the parts of a sample start
ORIENTATION = 0
ANGULAR_VELOCITY = 4
LINEAR_ACCELERATION = 7
IMU_VALUES = 10  # that a board gets
PERIOD = 10
IMU_WIDTH = 11

AXES = 6
IMU_MEMORY = AXES * DRIFTS


@stage_of("imu")
def feel_motion(imu: Imu, sensor: Sensor, model: Model, state: State, work: Workspace) -> int:
    """Add the specific force and angular velocity of the last step to its sums."""
    mount, memory = sensor.mount, state.imus[imu.number]
    acceleration = body_acceleration(model, mount.body, work.kinematics, work.loads, state.accelerations)
    position, rotation = mount_pose(mount, work.kinematics)
    body = work.kinematics.bodies[mount.body]
    offset, velocity = position - body.reference, work.loads[mount.body].velocity
    force = at_point(acceleration, offset) + cross(velocity.angular, at_point(velocity, offset))
    memory.force_sum += into(rotation, force + model.gravity if imu.omits_gravity else force)
    spin = body.velocity.angular + acceleration.angular * model.timestep
    memory.spin_sum += into(rotation, spin)
    return OK


@kernel
def _close_period(model: Model, imu: Imu, sensor: Sensor, state: State) -> None:
    """Turn the sums into means, and let the biases drift. That goes on while samples are lost."""
    memory, drifts = state.imus[imu.number], imu.drifts
    steps, memory.step = state.step - memory.step, state.step
    if steps <= 0:
        return
    memory.force, memory.force_sum = memory.force_sum * (1.0 / steps), ZERO
    memory.spin, memory.spin_sum = memory.spin_sum * (1.0 / steps), ZERO
    memory.period, memory.has_felt = steps * model.timestep, True
    for index in range(len(drifts)):
        drift = drifts[index]
        place, push = sensor.first_memory + drift.number, drift.density * math.sqrt(growth(drift.decay, memory.period))
        state.sensor_memories[place] *= math.exp(-drift.decay * memory.period)
        state.sensor_memories[place] += push * gaussian(sensor.stream, state.step, FIRST_DRIFT_CHANNEL + drift.number)


@inline
def _orientation(imu: Imu, kinematics: Kinematics, step: int) -> Quaternion:
    if not imu.has_orientation:
        return Quaternion(0.0, 0.0, 0.0, 0.0)
    orientation, stream = quaternion_of(compose(imu.to_reference, mount_pose(imu.mount, kinematics)[1])), imu.stream
    if square(imu.orientation_noise) == 0.0:
        return orientation
    draws = Vec3(gaussian(stream, step, AXES), gaussian(stream, step, AXES + 1), gaussian(stream, step, AXES + 2))
    return turned(orientation, scaled(draws, imu.orientation_noise))


@inline
def _start(model: Model, imu: Imu, sensor: Sensor, memory: ImuState, kinematics: Kinematics) -> None:
    _, rotation = mount_pose(imu.mount, kinematics)
    force = -model.gravity if imu.starts_supported else ZERO
    memory.force = into(rotation, force + model.gravity if imu.omits_gravity else force)
    memory.spin = into(rotation, kinematics.bodies[imu.mount.body].velocity.angular)
    memory.period = model.timestep / sensor.samples_per_step


@stage_of("imu")
def sample_imu(
    imu: Imu, sensor: Sensor, model: Model, state: State, control: Control, work: Workspace, place: int
) -> int:
    memory, values, kinematics = state.imus[imu.number], state.sample_values, work.kinematics
    if state.step == 0 and not memory.has_felt:
        _start(model, imu, sensor, memory, kinematics)
    _close_period(model, imu, sensor, state)
    if place == NONE:
        return OK
    fault = sensor_fault(control, imu.sensor, state.step)
    put_quaternion(values, place + ORIENTATION, _orientation(imu, kinematics, state.step))
    put_vector(values, place + ANGULAR_VELOCITY, imu.gyroscope_matrix @ memory.spin + fault.second_bias)
    put_vector(values, place + LINEAR_ACCELERATION, imu.accelerometer_matrix @ memory.force + fault.bias)
    values[place + PERIOD], first = memory.period, place + ANGULAR_VELOCITY
    for index in range(len(imu.drifts)):
        values[first + imu.drifts[index].axis] += state.sensor_memories[sensor.first_memory + imu.drifts[index].number]
    for axis in range(AXES):
        value = values[first + axis]
        values[first + axis] = measured(imu.axes[axis], value, memory.period, imu.stream, state.step, axis)
    return OK


@kernel
def delivered_imu(model: Model, state: State, index: int) -> tuple[int, int]:
    """The stamp of an IMU's latest delivery, or NONE, and where its IMU_VALUES are among the state's sample values."""
    sensor, queue = model.sensors[model.imus[index].sensor], state.sample_queues[model.imus[index].sensor]
    return sample_in(sensor, state, queue.slot).stamp if queue.has_delivered else NONE, values_in(sensor, queue.slot)
