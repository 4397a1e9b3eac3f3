"""The next velocities of every island."""

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.rigid.constraints.contacts import add_contacts, read_contacts
from sim_core.rigid.constraints.history import inherit_impulses
from sim_core.rigid.constraints.islands import (
    connect_trees,
    gather_island,
    lay_out_matrix,
    start_problem,
    widen_skyline,
)
from sim_core.rigid.constraints.joints import add_joints, outruns_stops, read_joints
from sim_core.rigid.constraints.loops import add_loops, read_loops
from sim_core.rigid.dynamics.inertia import add_forces, add_inertia
from sim_core.rigid.dynamics.kinematics import is_asleep
from sim_core.rigid.model.model import COMPLEMENTARITY, NONE, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import MATRIX_FULL, OK, TERMS_FULL, Workspace
from sim_core.rigid.solver.convex import MAX_ITERATIONS, iterate, solve
from sim_core.rigid.solver.coulomb import refine
from sim_core.rigid.solver.sweeps import MAX_SWEEPS, prepare_sweeps, sweep_until_settled

SWEEPING_COST = 40  # of a term in the sweeps, in the units of `widen_skyline`; where the two solvers take equally long


@kernel
def _fill_matrix(model: Model, work: Workspace) -> bool:
    islands = work.islands
    if lay_out_matrix(work.problem) != OK:
        return False
    for member in range(islands.member_count):
        tree = model.trees[islands.members[member]]
        add_inertia(model, tree, work.kinematics, work.loads, islands.unknowns, work.problem)
    return True


@inline
def _solve_island(model: Model, work: Workspace) -> int:
    """By sweeps if the island is a heap and they settle, and otherwise by Newton's method."""
    problem, rigid = work.problem, model.contact_model == COMPLEMENTARITY
    is_heap = widen_skyline(problem) > SWEEPING_COST * problem.term_count and work.islands.member_count > 4
    if is_heap and not (rigid or work.bouncing):
        for row in range(problem.size):
            problem.first[row] = problem.own_first[row]
        if not _fill_matrix(model, work):
            return MATRIX_FULL
        if not prepare_sweeps(problem):
            return TERMS_FULL
        sweeps = sweep_until_settled(problem)
        work.sweeps += sweeps
        if sweeps < MAX_SWEEPS:
            return OK
        widen_skyline(problem)
    if not _fill_matrix(model, work):
        return MATRIX_FULL
    iterations = solve(problem)
    if rigid or work.bouncing:
        iterations = max(iterations, refine(problem, rigid))
    work.iterations += iterations
    work.unconverged += iterations == MAX_ITERATIONS
    return OK


@inline
def _build_island(model: Model, seed: int, state: State, work: Workspace) -> int:
    islands, work.bouncing = work.islands, False
    start_problem(model, islands, work.problem)
    for member in range(islands.member_count):
        tree = model.trees[islands.members[member]]
        add_forces(model, tree, state, work)
        add_joints(model, tree, state, work)
    for member in range(islands.member_count):
        status = add_contacts(model, islands.members[member], state, work)
        if status != OK:
            return status
    return add_loops(model, seed, work) if len(model.loops) > 0 else OK


@inline
def _outruns_stops(model: Model, state: State, work: Workspace) -> bool:
    outruns = False
    for member in range(work.islands.member_count):
        outruns |= outruns_stops(model, model.trees[work.islands.members[member]], state, work)
    return outruns


@stage
def solve_velocities(model: Model, state: State, work: Workspace) -> int:
    islands = work.islands
    connect_trees(model, work.contacts, islands)
    for index in range(work.resistance_count):
        if work.resistances[index].of_medium:
            islands.pressed[model.bodies[model.mounts[work.resistances[index].link].body].tree] = True
    for seed in range(len(model.trees)):
        if islands.island_of[seed] != NONE or model.trees[seed].kinematic or is_asleep(state, seed):
            continue
        gather_island(model, seed, seed, islands)
        for attempt in range(2):
            work.all_stops = attempt > 0
            status = _build_island(model, seed, state, work)
            if status == OK:
                status = _solve_island(model, work)
            if status != OK:
                return status
            if not _outruns_stops(model, state, work):
                break
        for member in range(islands.member_count):
            read_joints(model, model.trees[islands.members[member]], state, work)
            read_contacts(model, islands.members[member], work)
        if len(model.loops) > 0:
            read_loops(model, seed, work)
    return OK


@stage
def solve_together(model: Model, state: State, work: Workspace, chosen: Table[bool]) -> int:
    """After `solve_velocities`, solve the islands of some trees again as one problem, for `solve_on` to go on with."""
    islands, problem, first = work.islands, work.problem, NONE
    for tree in range(len(model.trees)):
        islands.island_of[tree] = NONE
    for tree in range(len(model.trees)):
        if chosen[tree] and islands.island_of[tree] == NONE and not model.trees[tree].kinematic:
            first = tree if first == NONE else first
            gather_island(model, tree, first, islands)
    if first == NONE:
        return OK
    inherit_impulses(state.contacts, work)
    work.all_stops = True
    status = _build_island(model, first, state, work)
    if status != OK:
        return status
    widen_skyline(problem)
    if not _fill_matrix(model, work):
        return MATRIX_FULL
    solve(problem)
    return OK


@inline
def solve_on(model: Model, work: Workspace) -> None:
    """Once impulses have been taken off the problem's gradient."""
    iterate(work.problem)
    if model.contact_model == COMPLEMENTARITY or work.bouncing:
        refine(work.problem, model.contact_model == COMPLEMENTARITY)
