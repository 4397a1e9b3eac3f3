"""Finds the groups of trees that must be solved together, and numbers their DoFs."""

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.structs import Table
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.problem import Problem
from sim_core.rigid.model.shapes import GROUND, Contacts
from sim_core.rigid.model.workspace import MATRIX_FULL, OK, Islands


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
def _press(islands: Islands, tree: int, other: int) -> None:
    _join(islands, tree, other)
    islands.pressed[tree] = islands.pressed[tree if other == NONE else other] = True


@inline
def _tree_of_joint(model: Model, joint: int) -> int:
    return model.bodies[model.dofs[model.joints[joint].dof].body].tree


@kernel
def connect_trees(model: Model, contacts: Contacts, islands: Islands) -> None:
    islands.edge_count = 0
    for tree in range(len(model.trees)):
        islands.neighbours[tree] = islands.contacts[tree] = islands.island_of[tree] = NONE
        islands.pressed[tree] = False
    for index in range(contacts.count):
        contact = contacts.items[index]
        tree = model.shapes[contact.first].tree
        _prepend(islands, islands.contacts, tree, index)
        _press(islands, tree, NONE if contact.second == GROUND else model.shapes[contact.second].tree)
    for index in range(len(model.loops)):
        loop = model.loops[index]
        _press(islands, loop.tree, model.bodies[loop.first.body].tree)
        _press(islands, loop.tree, model.bodies[loop.second.body].tree)
    for index in range(len(model.joints)):
        if model.joints[index].leader != NONE:
            _join(islands, _tree_of_joint(model, index), _tree_of_joint(model, model.joints[index].leader))


@kernel
def start_problem(model: Model, islands: Islands, problem: Problem) -> None:
    """Start an empty problem over the members' DoFs, numbered backwards."""
    size = 0
    for member in range(islands.member_count):
        size += model.trees[islands.members[member]].end_dof - model.trees[islands.members[member]].first_dof
    problem.size, problem.constraint_count, problem.term_count = size, 0, 0
    for member in range(islands.member_count):
        tree = model.trees[islands.members[member]]
        for index in range(tree.first_dof, tree.end_dof):
            dof, size = model.dofs[index], size - 1
            islands.unknowns[index] = size
            problem.first[size] = problem.own_first[size] = size - dof.descendants
            problem.parents[size] = NONE if dof.parent == NONE else islands.unknowns[dof.parent]


@inline
def isolate(model: Model, tree: int, islands: Islands, problem: Problem) -> None:
    islands.members[0], islands.member_count = tree, 1
    start_problem(model, islands, problem)


@kernel
def gather_island(model: Model, seed: int, island: int, islands: Islands) -> None:
    """Add the trees joined to a seed to the members of an island, which is named by its first seed.

    Breadth-first order, reversed, keeps the skyline narrow (Cuthill-McKee).
    """
    visited = 0 if seed == island else islands.member_count
    islands.members[visited], islands.island_of[seed], count = seed, island, visited + 1
    while visited < count:
        link = islands.neighbours[islands.members[visited]]
        visited += 1
        while link != NONE:
            edge = islands.edges[link]
            if islands.island_of[edge.item] == NONE:
                islands.members[count], islands.island_of[edge.item] = edge.item, island
                count += 1
            link = edge.next
    islands.member_count = count


@kernel
def widen_skyline(problem: Problem) -> int:
    """Make room for every constraint. Returns the sum of the rows' squared widths, to which factorising is due."""
    first, terms = problem.first, problem.terms
    for index in range(problem.constraint_count):
        constraint = problem.constraints[index]
        for term in range(constraint.first_term + 1, constraint.end_term):
            unknown = terms[term].unknown
            first[unknown] = min(first[unknown], terms[constraint.first_term].unknown)
    cost = 0
    for row in range(problem.size):
        cost += (row - first[row]) * (row - first[row])
    return cost


@kernel
def lay_out_matrix(problem: Problem) -> int:
    first, matrix, used = problem.first, problem.matrix, 0
    for row in range(problem.size):
        problem.row_start[row] = used - first[row]
        used += row - first[row] + 1
    if used > len(matrix):
        return MATRIX_FULL
    for index in range(used):
        matrix[index] = 0.0
    return OK
