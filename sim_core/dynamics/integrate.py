"""Symplectic Euler: positions follow the new velocities."""

from sim_core.dynamics.inertia import is_lone
from sim_core.dynamics.kinematics import put_quaternion, put_vector, quaternion_at, vector_at
from sim_core.maths.kernel import kernel
from sim_core.maths.rotations import Quaternion, matrix_of, rotation_by, turned
from sim_core.maths.vectors import Mat3, Vec3, into, inverse, square
from sim_core.model.model import FREE, Model
from sim_core.model.state import State
from sim_core.model.workspace import DIVERGED, OK, Workspace

SPEED_LIMIT = 1e6  # m/s or rad/s; anything faster has diverged


@kernel
def tumble(orientation: Quaternion, spin: Vec3, inertia: Mat3, timestep: float) -> tuple[Quaternion, Vec3]:
    """Turn a free body for one step, keeping its angular momentum L exactly.

    The implicit midpoint rule on Euler's equations, L' = L x (I^-1 L) in the body's frame, gives the spin to turn at.
    The new spin is then I^-1 L at the new orientation.
    """
    rotation = matrix_of(orientation)
    compliance = inverse(inertia)
    mean_spin = into(rotation, spin)
    momentum = inertia @ mean_spin
    for _ in range(20):
        previous = mean_spin
        halfway = rotation_by(mean_spin * (0.5 * timestep))
        mean_spin = compliance @ into(halfway, momentum)
        if square(mean_spin - previous) <= 1e-16 * square(mean_spin):
            break
    orientation = turned(orientation, (rotation @ mean_spin) * timestep)
    new_rotation = matrix_of(orientation)
    return orientation, new_rotation @ (compliance @ into(new_rotation, rotation @ momentum))


@kernel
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
