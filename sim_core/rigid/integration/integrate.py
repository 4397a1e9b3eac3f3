"""The next positions, by the chosen integrator.

Contacts, soil, loops and stops are solved for the velocity at the end of the step, so a tree that one of them holds
moves by that velocity under every integrator.
"""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.rotations import Quaternion, matrix_of, turned
from sim_core.maths.vectors import Mat3, Vec3, dot, into
from sim_core.rigid.dynamics.inertia import is_lone
from sim_core.rigid.dynamics.kinematics import displace, is_asleep, put_quaternion, put_vector, quaternion_at, vector_at
from sim_core.rigid.integration.kinematic import move_kinematic
from sim_core.rigid.integration.refined import implicit_euler, runge_kutta
from sim_core.rigid.model.model import EXPLICIT_EULER, IMPLICIT_EULER, RK4, SYMPLECTIC_EULER, Body, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import DIVERGED, OK, Workspace

SPEED_LIMIT = 1e6  # m/s or rad/s; anything faster has diverged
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


@inline
def _move_lone_body(model: Model, body: Body, integrator: int, state: State, work: Workspace) -> None:
    """Its wrench is constant over the step, so each integrator comes down to which momentum it moves by."""
    lead = 0.0 if integrator == EXPLICIT_EULER else (0.5 if integrator == RK4 else 1.0)
    place, dof, old, new = body.coordinate, body.first_dof, state.velocities, work.velocities
    velocity = vector_at(old, dof) * (1.0 - lead) + vector_at(new, dof) * lead
    put_vector(work.positions, place, vector_at(state.positions, place) + velocity * model.timestep)
    orientation = quaternion_at(state.positions, place + 3)
    rotation = matrix_of(orientation)
    before = rotation @ (body.inertia @ into(rotation, vector_at(old, dof + 3)))
    after = rotation @ (body.inertia @ into(rotation, vector_at(new, dof + 3)))
    if integrator == RK4:
        elapsed = 0.0
        for share in FOURTH_ORDER_STEPS:
            momentum = before + (after - before) * (elapsed + 0.5 * share)
            orientation = tumble(orientation, momentum, body.inertia, share * model.timestep)
            elapsed += share
    else:
        orientation = tumble(orientation, before + (after - before) * lead, body.inertia, model.timestep)
    put_quaternion(work.positions, place + 3, orientation)
    put_vector(new, dof + 3, spin_of(matrix_of(orientation), after, body.inertia))


@stage
def integrate(model: Model, state: State, work: Workspace) -> int:
    """Fill the workspace's positions, finish its velocities, and check them."""
    if model.integrator == IMPLICIT_EULER:
        implicit_euler(model, state, work)
    elif model.integrator == RK4:
        runge_kutta(model, state, work)
    for index in range(len(model.kinematic_bases)):
        move_kinematic(model, model.kinematic_bases[index], state, work)
    for index in range(len(model.trees)):
        tree = model.trees[index]
        if tree.kinematic or is_asleep(state, index):
            continue
        integrator = SYMPLECTIC_EULER if work.islands.pressed[index] else model.integrator
        if is_lone(model, model.bodies[tree.first_body]):
            _move_lone_body(model, model.bodies[tree.first_body], integrator, state, work)
        else:
            explicit = state.velocities if integrator == EXPLICIT_EULER else work.trial.mean_rates
            rates = explicit if integrator in (EXPLICIT_EULER, RK4) else work.velocities
            displace(model, tree, state.positions, rates, model.timestep, work.positions)
        for dof in range(tree.first_dof, tree.end_dof):
            if not abs(work.velocities[dof]) < SPEED_LIMIT:
                work.failed_body = model.dofs[dof].body
                return DIVERGED
    return OK


# Three steps of these lengths raise a symmetric method from second order to fourth (Yoshida 1990).
