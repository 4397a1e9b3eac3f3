"""Projected Gauss-Seidel on the same problem as `convex`, for heaps whose Hessian is dear to factorise.

With the trees' own matrix A = L D L^T, the coordinates y = sqrt(D) L^T dv make it the identity. A constraint's Jacobian
there, J L^-T / sqrt(D), reaches only the ancestors of its unknowns, and serves to read velocity and to apply impulse.
The sweeps start from the last step's impulses.
"""

import math

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.vectors import ZERO, Vec3, clamp, dot
from sim_core.rigid.model.problem import Constraint, Problem, Sweep
from sim_core.rigid.solver.convex import jacobian_times, limited
from sim_core.rigid.solver.skyline import factorise

MAX_SWEEPS = 200
TOLERANCE = 1e-4  # m/s or rad/s: the most that the last sweep may change a constraint's velocity, at rest
RELATIVE_TOLERANCE = 2e-3  # more, as a share of the most that the first sweep did


@inline
def _list_ancestors(problem: Problem, constraint: Constraint, start: int) -> int:
    """Write a constraint's unknowns and their ancestors as scaled terms, in ascending order. Returns their end."""
    terms, end = problem.scaled_terms, start
    for index in range(constraint.first_term, constraint.end_term):
        unknown = problem.terms[index].unknown
        problem.scratch[unknown] = problem.terms[index].column
        while unknown >= 0 and not problem.marked[unknown]:
            problem.marked[unknown] = True
            place, end = end, end + 1
            while place > start and terms[place - 1].unknown > unknown:
                terms[place].unknown = terms[place - 1].unknown
                place -= 1
            terms[place].unknown = unknown
            unknown = problem.parents[unknown]
    return end


@inline
def _scale(problem: Problem, constraint: Constraint, sweep: Sweep) -> None:
    scratch, factor, row_start = problem.scratch, problem.matrix, problem.row_start
    response, yy, yz, zz = ZERO, 0.0, 0.0, 0.0
    for index in range(sweep.first_term, sweep.end_term):
        term = problem.scaled_terms[index]
        unknown, column = term.unknown, scratch[term.unknown]
        scratch[unknown], problem.marked[unknown], ancestor = ZERO, False, problem.parents[unknown]
        while ancestor >= 0:
            scratch[ancestor] -= column * factor[row_start[ancestor] + unknown]
            ancestor = problem.parents[ancestor]
        term.column = column = column * problem.gradient[unknown]
        response += column * column.x
        yy, yz, zz = yy + column.y * column.y, yz + column.y * column.z, zz + column.z * column.z
    sweep.response = response
    sweep.tangent_response = 0.5 * (yy + zz) + math.sqrt(0.25 * (yy - zz) ** 2 + yz * yz)
    constraint.change = jacobian_times(problem, constraint, problem.velocity)


@inline
def _apply(problem: Problem, sweep: Sweep, impulse: Vec3) -> None:
    terms, scaled = problem.scaled_terms, problem.change
    for index in range(sweep.first_term, sweep.end_term):
        scaled[terms[index].unknown] += dot(terms[index].column, impulse)


@inline
def _relax(problem: Problem, constraint: Constraint, sweep: Sweep) -> float:
    """Meet one constraint, given the others' impulses. Returns how much that changed its velocity."""
    terms, scaled, velocity, old = problem.scaled_terms, problem.change, constraint.change, constraint.impulse
    for index in range(sweep.first_term, sweep.end_term):
        velocity += terms[index].column * scaled[terms[index].unknown]
    bias, gain, tangent_gain = constraint.bias, constraint.gain, constraint.tangent_gain
    axial = old.x + (bias.x - gain * velocity.x - old.x) / (1.0 + gain * sweep.response.x)
    axial = clamp(axial, constraint.lower, constraint.upper)
    velocity += sweep.response * (axial - old.x)
    share = 1.0 / (1.0 + tangent_gain * sweep.tangent_response)
    along = old.y + (bias.y - tangent_gain * velocity.y - old.y) * share
    across = old.z + (bias.z - tangent_gain * velocity.z - old.z) * share
    constraint.impulse = limited(constraint, Vec3(axial, along, across))
    step = constraint.impulse - old
    change = abs(step.x) * sweep.response.x + (abs(step.y) + abs(step.z)) * sweep.tangent_response
    if change != 0.0:
        _apply(problem, sweep, step)
    return change


@stage
def prepare_sweeps(problem: Problem) -> bool:
    """Change coordinates, in place of the matrix, whose skyline must be the trees' own. False if terms ran out."""
    factorise(problem.size, problem.first, problem.row_start, problem.matrix)
    for row in range(problem.size):
        start, total = problem.row_start[row], problem.impulse[row]
        for column in range(problem.first[row], row):
            total -= problem.matrix[start + column] * problem.direction[column]
        problem.direction[row], problem.gradient[row] = total, math.sqrt(problem.matrix[start + row])
        problem.change[row] = total * problem.gradient[row]
    used = 0
    for index in range(problem.constraint_count):
        constraint, sweep = problem.constraints[index], problem.sweeps[index]
        if used + problem.size > len(problem.scaled_terms):
            return False
        sweep.first_term = used
        sweep.end_term = used = _list_ancestors(problem, constraint, used)
        _scale(problem, constraint, sweep)
        constraint.impulse = limited(constraint, constraint.impulse)
        _apply(problem, sweep, constraint.impulse)
    return True


@stage
def sweep_until_settled(problem: Problem) -> int:
    """Fill in the change in velocity and the impulses. Returns how many sweeps it took, MAX_SWEEPS if unsettled."""
    count, tolerance = 0, TOLERANCE
    while count < MAX_SWEEPS:
        largest = 0.0
        for index in range(problem.constraint_count):
            largest = max(largest, _relax(problem, problem.constraints[index], problem.sweeps[index]))
        count += 1
        if not largest > tolerance:
            break
        if count == 1:
            tolerance += RELATIVE_TOLERANCE * largest
    for row in range(problem.size):
        problem.change[row] *= problem.gradient[row]
    for row in range(problem.size - 1, 0, -1):
        for column in range(problem.first[row], row):
            problem.change[column] -= problem.matrix[problem.row_start[row] + column] * problem.change[row]
    return count
