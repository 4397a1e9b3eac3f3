"""Finds the groups of trees that must be solved together, and numbers their freedoms."""

from sim_core.maths.kernel import inline, kernel
from sim_core.maths.structs import Table
from sim_core.model.model import NONE, WORLD, Model
from sim_core.model.problem import Problem
from sim_core.model.shapes import GROUND, Contacts
from sim_core.model.workspace import MATRIX_FULL, OK, Islands


@inline
def body_of(model: Model, shape: int) -> int:
    return WORLD if shape == GROUND else model.shapes[shape].body


@inline
def _prepend(islands: Islands, heads: Table[int], tree: int, item: int) -> None:
    edge = islands.edges[islands.edge_count]
    edge.item, edge.next = item, heads[tree]
    heads[tree] = islands.edge_count
    islands.edge_count += 1


@inline
def _join(islands: Islands, tree: int, other: int) -> None:
    if other not in (NONE, tree):
        _prepend(islands, islands.neighbours, tree, other)
        _prepend(islands, islands.neighbours, other, tree)


@inline
def _tree_of_joint(model: Model, joint: int) -> int:
    return model.bodies[model.freedoms[model.joints[joint].freedom].body].tree


@kernel
def connect_trees(model: Model, contacts: Contacts, islands: Islands) -> None:
    islands.edge_count = 0
    for tree in range(len(model.trees)):
        islands.neighbours[tree] = islands.contacts[tree] = NONE
        islands.reached[tree] = False
    for index in range(contacts.count):
        contact = contacts.items[index]
        first = model.bodies[body_of(model, contact.first)].tree
        second = model.bodies[body_of(model, contact.second)].tree
        _prepend(islands, islands.contacts, max(first, second), index)
        _join(islands, max(first, second), min(first, second))
    for index in range(len(model.joints)):
        if model.joints[index].leader != NONE:
            _join(islands, _tree_of_joint(model, index), _tree_of_joint(model, model.joints[index].leader))


@kernel
def gather_island(model: Model, seed: int, islands: Islands, problem: Problem) -> None:
    """Collect the trees joined to a seed, and start an empty problem over their freedoms.

    The numbering is breadth-first and reversed (Cuthill-McKee), which keeps the skyline narrow.
    """
    islands.members[0], islands.reached[seed] = seed, True
    count, visited, size = 1, 0, 0
    while visited < count:
        tree = islands.members[visited]
        size += model.trees[tree].end_freedom - model.trees[tree].first_freedom
        visited += 1
        link = islands.neighbours[tree]
        while link != NONE:
            edge = islands.edges[link]
            if not islands.reached[edge.item]:
                islands.members[count], islands.reached[edge.item] = edge.item, True
                count += 1
            link = edge.next
    islands.member_count, problem.size = count, size
    problem.constraint_count = problem.term_count = 0
    for member in range(count):
        extent = model.trees[islands.members[member]]
        for freedom in range(extent.first_freedom, extent.end_freedom):
            size -= 1
            islands.unknowns[freedom] = size
            problem.first[size] = size - model.freedoms[freedom].descendants


@kernel
def lay_out_matrix(problem: Problem) -> int:
    """Widen the skyline to hold every constraint, and clear the matrix."""
    first, terms = problem.first, problem.terms
    for index in range(problem.constraint_count):
        constraint = problem.constraints[index]
        for term in range(constraint.first_term + 1, constraint.end_term):
            unknown = terms[term].unknown
            first[unknown] = min(first[unknown], terms[constraint.first_term].unknown)
    used = 0
    for row in range(problem.size):
        problem.row_start[row] = used - first[row]
        used += row - first[row] + 1
    matrix = problem.matrix
    if used > len(matrix):
        return MATRIX_FULL
    for index in range(used):
        matrix[index] = 0.0
    return OK
