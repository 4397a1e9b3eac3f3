"""The next velocities of every island."""

from sim_core.constraints.contacts import add_contacts, read_contacts
from sim_core.constraints.islands import connect_trees, gather_island, lay_out_matrix
from sim_core.constraints.joints import add_joints, read_joints
from sim_core.contact.convex import MAX_ITERATIONS, solve
from sim_core.dynamics.inertia import add_equations
from sim_core.maths.linking import stage
from sim_core.model.model import Model
from sim_core.model.state import Control, State
from sim_core.model.workspace import MATRIX_FULL, OK, TERMS_FULL, Workspace


@stage
def solve_velocities(model: Model, state: State, control: Control, work: Workspace) -> int:
    islands, problem = work.islands, work.problem
    connect_trees(model, work.contacts, islands)
    for seed in range(len(model.trees)):
        if islands.reached[seed]:
            continue
        gather_island(model, seed, islands, problem)
        members = range(islands.member_count)
        for member in members:
            add_joints(model, model.trees[islands.members[member]], state, control, work)
        row = problem.constraint_count
        for member in members:
            if add_contacts(model, islands.members[member], work) != OK:
                return TERMS_FULL
        if lay_out_matrix(problem) != OK:
            return MATRIX_FULL
        for member in members:
            tree = model.trees[islands.members[member]]
            add_equations(model, tree, state, work.kinematics, work.loads, islands.unknowns, problem)
        iterations = solve(problem)
        work.iterations += iterations
        work.unconverged += iterations == MAX_ITERATIONS
        for member in members:
            read_joints(model, model.trees[islands.members[member]], state, control, work)
            row = read_contacts(islands.members[member], row, work)
    return OK
