"""Symplectic Euler: positions follow the new velocities."""

from sim_core.dynamics.inertia import is_lone
from sim_core.dynamics.kinematics import put_quaternion, put_vector, quaternion_at, vector_at
from sim_core.maths.kernel import kernel
from sim_core.maths.linking import stage
from sim_core.maths.rotations import Quaternion, matrix_of, turned
from sim_core.maths.vectors import Mat3, Vec3, dot, into
from sim_core.model.model import FREE, Model
from sim_core.model.state import State
from sim_core.model.workspace import DIVERGED, OK, Workspace

SPEED_LIMIT = 1e6  # m/s or rad/s; anything faster has diverged


@kernel
def tumble(orientation: Quaternion, spin: Vec3, inertia: Mat3, timestep: float) -> tuple[Quaternion, Vec3]:
    """Turn a free body for one step, keeping its angular momentum L exactly.

    In principal axes the energy is |L|^2 / 2 Iy + Lx^2 (1/Ix - 1/Iy) / 2 + Lz^2 (1/Iz - 1/Iy) / 2. Each term alone
    gives a steady turn, about L, x or z. Taken in a symmetric order they are of second order, keep the energy bounded
    at any spin, and are exact for a body with two equal moments.
    """
    rotation = matrix_of(orientation)
    momentum = rotation @ (inertia @ into(rotation, spin))
    for_x, for_y, for_z = 1.0 / inertia.x.x, 1.0 / inertia.y.y, 1.0 / inertia.z.z
    for turn in range(3):
        axis, rate = (rotation.x, for_x - for_y) if turn == 1 else (rotation.z, 0.5 * (for_z - for_y))
        if rate != 0.0:
            orientation = turned(orientation, axis * (dot(axis, momentum) * rate * timestep))
            rotation = matrix_of(orientation)
    orientation = turned(orientation, momentum * (for_y * timestep))
    rotation = matrix_of(orientation)
    x, y, z = into(rotation, momentum)
    return orientation, rotation @ Vec3(x * for_x, y * for_y, z * for_z)


@stage
def integrate(model: Model, state: State, work: Workspace) -> int:
    """Fill the workspace's positions from its velocities, and check both."""
    timestep, old, new, velocities = model.timestep, state.positions, work.positions, work.velocities
    for index in range(1, len(model.bodies)):
        body = model.bodies[index]
        coordinate, freedom = body.coordinate, body.first_freedom
        if body.joint_kind == FREE:
            put_vector(new, coordinate, vector_at(old, coordinate) + vector_at(velocities, freedom) * timestep)
            orientation, spin = quaternion_at(old, coordinate + 3), vector_at(velocities, freedom + 3)
            if is_lone(model, body):
                orientation, spin = tumble(orientation, spin, body.inertia, timestep)
                put_vector(velocities, freedom + 3, spin)
            else:
                orientation = turned(orientation, spin * timestep)
            put_quaternion(new, coordinate + 3, orientation)
        else:
            new[coordinate] = old[coordinate] + velocities[freedom] * timestep
        for own in range(freedom, body.last_freedom + 1):
            if not abs(velocities[own]) < SPEED_LIMIT:
                work.failed_body = index
                return DIVERGED
    return OK
