"""The next positions, by the chosen integrator.

Contacts, soil, loops and stops are solved for the velocity at the end of the step, so a tree that one of them holds
moves by that velocity under every integrator.
"""

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.rotations import matrix_of
from sim_core.maths.vectors import into
from sim_core.rigid.dynamics.displace import displace
from sim_core.rigid.dynamics.free_body import FOURTH_ORDER_STEPS, spin_of, tumble
from sim_core.rigid.dynamics.inertia import is_lone
from sim_core.rigid.dynamics.kinematics import is_asleep, put_quaternion, put_vector, quaternion_at, vector_at
from sim_core.rigid.integration.kinematic import move_kinematic
from sim_core.rigid.integration.refined import implicit_euler, runge_kutta
from sim_core.rigid.model.model import EXPLICIT_EULER, IMPLICIT_EULER, RK4, SYMPLECTIC_EULER, Body, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import DIVERGED, OK, Workspace

SPEED_LIMIT = 1e6  # m/s or rad/s; anything faster has diverged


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
