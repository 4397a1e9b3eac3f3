"""The turning of a free body with no children, which keeps its angular momentum exactly."""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.rotations import Quaternion, matrix_of, turned
from sim_core.maths.vectors import Mat3, Vec3, dot, into

# Three steps of these lengths raise a symmetric method from second order to fourth (Yoshida 1990).
OUTER_STEP = 1.0 / (2.0 - 2.0 ** (1.0 / 3.0))
FOURTH_ORDER_STEPS = (OUTER_STEP, 1.0 - 2.0 * OUTER_STEP, OUTER_STEP)


@inline
def spin_of(rotation: Mat3, momentum: Vec3, inertia: Mat3) -> Vec3:
    x, y, z = into(rotation, momentum)
    return rotation @ Vec3(x / inertia.x.x, y / inertia.y.y, z / inertia.z.z)


@stage
def tumble(orientation: Quaternion, momentum: Vec3, inertia: Mat3, timestep: float) -> Quaternion:
    """The orientation after a step at the angular momentum L.

    In principal axes the energy is |L|^2 / 2 Iy + Lx^2 (1/Ix - 1/Iy) / 2 + Lz^2 (1/Iz - 1/Iy) / 2. Each term alone
    gives a steady turn, about L, x or z. Taken in a symmetric order they are of second order, keep the energy bounded
    at any spin, and are exact for a body with two equal moments.
    """
    for_x, for_y, for_z = 1.0 / inertia.x.x, 1.0 / inertia.y.y, 1.0 / inertia.z.z
    for turn in range(3):
        rate = for_x - for_y if turn == 1 else 0.5 * (for_z - for_y)
        if abs(rate) > 1e-14 * for_y:
            rotation = matrix_of(orientation)
            axis = rotation.x if turn == 1 else rotation.z
            orientation = turned(orientation, axis * (dot(axis, momentum) * rate * timestep))
    return turned(orientation, momentum * (for_y * timestep))
