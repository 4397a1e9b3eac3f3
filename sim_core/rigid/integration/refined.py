"""Implicit Euler and fourth-order Runge-Kutta, for trees with joints.

The solver has found the step's constraint forces. These are held, with those from outside, while gravity, springs,
dampers and the forces of motion are evaluated again at other states.
"""

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import cross
from sim_core.rigid.constraints.islands import isolate, lay_out_matrix
from sim_core.rigid.dynamics.inertia import add_inertia, inverse_dynamics, is_lone, passive_of
from sim_core.rigid.dynamics.kinematics import displace, first_turning_dof, put_vector, vector_at
from sim_core.rigid.model.model import IMPLICIT_EULER, NONE, RK4, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Workspace
from sim_core.rigid.solver.skyline import factorise, substitute

MAX_PASSES = 30
TOLERANCE = 1e-10  # m/s or rad/s


@inline
def _is_refined(model: Model, index: int, work: Workspace) -> bool:
    tree, pressed = model.trees[index], model.integrator == RK4 and work.islands.pressed[index]
    return not (pressed or tree.kinematic or is_lone(model, model.bodies[tree.first_body]))


@kernel
def _hold_forces(model: Model, state: State, work: Workspace) -> None:
    """Work the held forces out from the accelerations that the solver found."""
    trial, timestep = work.trial, model.timestep
    for index in range(len(trial.held)):
        trial.accelerations[index] = (work.velocities[index] - state.velocities[index]) / timestep
    inverse_dynamics(
        model, state.positions, state.velocities, trial.accelerations, trial.kinematics, trial.loads, trial.held
    )
    if model.integrator == IMPLICIT_EULER:  # its springs and dampers acted at the end of the step
        for index in range(len(trial.held)):
            passive = passive_of(model, index)
            damped = passive.damping * trial.accelerations[index]
            trial.held[index] += timestep * (damped + passive.stiffness * work.velocities[index])


@stage
def _correct_accelerations(model: Model, state: State, time: float, work: Workspace) -> float:
    """Bring the trial accelerations to those of the state that they and the trial rates lead to after a time.

    Returns the largest correction.
    """
    trial, problem, unknowns, largest = work.trial, work.problem, work.islands.unknowns, 0.0
    for index in range(len(trial.held)):
        trial.velocities[index] = state.velocities[index] + time * trial.accelerations[index]
    for index in range(len(model.trees)):
        displace(model, model.trees[index], state.positions, trial.rates, time, trial.positions)
    inverse_dynamics(
        model, trial.positions, trial.velocities, trial.accelerations, trial.kinematics, trial.loads, trial.needed
    )
    for index in range(len(model.trees)):
        tree = model.trees[index]
        if not _is_refined(model, index, work):
            continue
        isolate(model, index, work.islands, problem)
        lay_out_matrix(problem)  # it fits, since it did for this tree's island
        add_inertia(model, tree, trial.kinematics, trial.loads, unknowns, problem)
        for dof in range(tree.first_dof, tree.end_dof):
            problem.change[unknowns[dof]] = trial.held[dof] - trial.needed[dof]
        factorise(problem.size, problem.first, problem.row_start, problem.matrix)
        substitute(problem.size, problem.first, problem.row_start, problem.matrix, problem.change)
        for dof in range(tree.first_dof, tree.end_dof):
            trial.accelerations[dof] += problem.change[unknowns[dof]]
            largest = max(largest, abs(problem.change[unknowns[dof]]))
    return largest


@kernel
def _accelerate(model: Model, state: State, accelerations: Table[float], work: Workspace) -> None:
    for index in range(len(model.trees)):
        tree = model.trees[index]
        if _is_refined(model, index, work):
            for dof in range(tree.first_dof, tree.end_dof):
                work.velocities[dof] = state.velocities[dof] + model.timestep * accelerations[dof]


@stage
def implicit_euler(model: Model, state: State, work: Workspace) -> None:
    """Iterate until the accelerations are those at the end of the step."""
    trial = work.trial
    _hold_forces(model, state, work)
    for _ in range(MAX_PASSES):
        for index in range(len(trial.rates)):
            trial.rates[index] = state.velocities[index] + model.timestep * trial.accelerations[index]
        if not model.timestep * _correct_accelerations(model, state, model.timestep, work) > TOLERANCE:
            break
    _accelerate(model, state, trial.accelerations, work)


@inline
def _next_rates(model: Model, time: float, work: Workspace) -> None:
    """The displacement's rate at the trial state. A rotation vector r grows at w - r x w / 2 + r x (r x w) / 12."""
    trial = work.trial
    for index in range(len(trial.rates)):
        trial.displacement[index], trial.rates[index] = time * trial.rates[index], trial.velocities[index]
    for index in range(1, len(model.bodies)):
        dof = first_turning_dof(model.bodies[index])
        if dof != NONE:
            turn, spin = vector_at(trial.displacement, dof), vector_at(trial.velocities, dof)
            twist = cross(turn, spin)
            put_vector(trial.rates, dof, spin - twist * 0.5 + cross(turn, twist) * (1.0 / 12.0))


@stage
def runge_kutta(model: Model, state: State, work: Workspace) -> None:
    """Fill the velocities, and the trial's mean rates, along which the positions then move (Munthe-Kaas 1999)."""
    trial = work.trial
    _hold_forces(model, state, work)
    for index in range(len(trial.rates)):
        trial.rates[index], trial.mean_rates[index], trial.mean_accelerations[index] = state.velocities[index], 0.0, 0.0
    for share, weight in ((0.0, 1.0 / 6.0), (0.5, 1.0 / 3.0), (0.5, 1.0 / 3.0), (1.0, 1.0 / 6.0)):
        if share > 0.0:
            _correct_accelerations(model, state, share * model.timestep, work)
            _next_rates(model, share * model.timestep, work)
        for index in range(len(trial.rates)):
            trial.mean_rates[index] += weight * trial.rates[index]
            trial.mean_accelerations[index] += weight * trial.accelerations[index]
    _accelerate(model, state, trial.mean_accelerations, work)
