"""Newton's method on a convex cost in the velocities.

Each constraint's impulse g(u) is minus the gradient of a convex function of its velocity u = J v, so the problem's
equation, A dv - p - J^T g = 0, marks the least of a strictly convex cost. Its Hessian is A + J^T G J with
G = -dg/du. The search starts from dv = 0, which is the answer wherever the motion is steady.

Along a Newton direction d, write r(t) = g(t) - g(0) + t G J d for what the linearisation misses. Then
    gradient(t) = (1 - t) gradient(0) - J^T r(t),
so neither the line search nor the next gradient needs a product with A.
"""

import math

from sim_core.contact.skyline import factorise, substitute
from sim_core.maths.kernel import inline, kernel
from sim_core.maths.linking import stage
from sim_core.maths.structs import Table
from sim_core.maths.vectors import ZERO, Vec3, clamp, dot
from sim_core.model.problem import Constraint, Problem

MAX_ITERATIONS = 100
TOLERANCE = 1e-6  # on the impulse that is left unbalanced, relative to the impulses at work


@inline
def limited(constraint: Constraint, trial: Vec3) -> Vec3:
    """The nearest impulse that the constraint allows."""
    length = math.sqrt(trial.y * trial.y + trial.z * trial.z)
    scale = constraint.tangent_limit / length if length > constraint.tangent_limit else 1.0
    return Vec3(clamp(trial.x, constraint.lower, constraint.upper), trial.y * scale, trial.z * scale)


@inline
def limited_change(constraint: Constraint, trial: Vec3, change: Vec3) -> Vec3:
    """The derivative of `limited` along a change. Beyond the round limit an impulse can only turn."""
    axial = change.x if constraint.lower < trial.x < constraint.upper else 0.0
    squared = trial.y * trial.y + trial.z * trial.z
    if squared < constraint.tangent_limit * constraint.tangent_limit:
        return Vec3(axial, change.y, change.z)
    if constraint.tangent_limit == 0.0:
        return Vec3(axial, 0.0, 0.0)
    turn = (trial.y * change.z - trial.z * change.y) * constraint.tangent_limit / (squared * math.sqrt(squared))
    return Vec3(axial, -trial.z * turn, trial.y * turn)


@inline
def gained(constraint: Constraint, velocity: Vec3) -> Vec3:
    return Vec3(
        constraint.gain * velocity.x, constraint.tangent_gain * velocity.y, constraint.tangent_gain * velocity.z
    )


@inline
def jacobian_times(problem: Problem, constraint: Constraint, vector: Table[float]) -> Vec3:
    total, terms = ZERO, problem.terms
    for index in range(constraint.first_term, constraint.end_term):
        total += terms[index].column * vector[terms[index].unknown]
    return total


@inline
def apply_impulse(problem: Problem, constraint: Constraint, impulse: Vec3) -> None:
    terms, gradient = problem.terms, problem.gradient
    for index in range(constraint.first_term, constraint.end_term):
        gradient[terms[index].unknown] -= dot(terms[index].column, impulse)


@kernel
def _find_direction(problem: Problem) -> None:
    size, terms, row_start, factor, matrix = (
        problem.size,
        problem.terms,
        problem.row_start,
        problem.factor,
        problem.matrix,
    )
    for index in range(row_start[size - 1] + size):
        factor[index] = matrix[index]
    for index in range(problem.constraint_count):
        constraint = problem.constraints[index]
        trial, begin, end = constraint.trial, constraint.first_term, constraint.end_term
        axial = constraint.gain > 0.0 and constraint.lower < trial.x < constraint.upper
        if not (axial or (constraint.tangent_gain > 0.0 and constraint.tangent_limit > 0.0)):
            continue
        for i in range(begin, end):
            resisted = limited_change(constraint, trial, gained(constraint, terms[i].column))
            row = row_start[terms[i].unknown]
            for j in range(begin, i + 1):
                factor[row + terms[j].unknown] += dot(resisted, terms[j].column)
    factorise(size, problem.first, row_start, factor)
    for index in range(size):
        problem.direction[index] = -problem.gradient[index]
    substitute(size, problem.first, row_start, factor, problem.direction)


@kernel
def _slope_and_curvature(problem: Problem, descent: float, length: float) -> tuple[float, float]:
    """The cost's first and second derivatives at a length along the direction. Its slope at zero is -descent."""
    slope, curvature = (length - 1.0) * descent, descent
    for index in range(problem.constraint_count):
        constraint = problem.constraints[index]
        velocity, trial = constraint.change, constraint.trial
        change = -gained(constraint, velocity)
        moved, predicted = trial + change * length, limited_change(constraint, trial, change)
        slope -= dot(velocity, limited(constraint, moved) - constraint.impulse - predicted * length)
        curvature -= dot(velocity, limited_change(constraint, moved, change) - predicted)
    return slope, curvature


@inline
def _line_search(problem: Problem) -> float:
    """The length at which the cost is least: Newton's method on the slope, kept inside a bracket."""
    descent = 0.0
    for index in range(problem.size):
        descent -= problem.gradient[index] * problem.direction[index]
    length, low, high = 1.0, 0.0, math.inf
    for _ in range(60):
        slope, curvature = _slope_and_curvature(problem, descent, length)
        if not abs(slope) > 1e-4 * descent:
            break
        if slope < 0.0:
            low = length
        else:
            high = length
        length -= slope / curvature
        if not low < length < high:
            length = 2.0 * low if high == math.inf else 0.5 * (low + high)
    return length


@inline
def _advance(problem: Problem, length: float) -> None:
    for index in range(problem.size):
        problem.change[index] += length * problem.direction[index]
        problem.gradient[index] *= 1.0 - length
    for index in range(problem.constraint_count):
        constraint = problem.constraints[index]
        change = gained(constraint, constraint.change) * -length
        predicted = constraint.impulse + limited_change(constraint, constraint.trial, change)
        constraint.trial += change
        constraint.impulse = limited(constraint, constraint.trial)
        apply_impulse(problem, constraint, constraint.impulse - predicted)


@inline
def _is_balanced(problem: Problem) -> bool:
    unbalanced = at_work = 0.0
    for index in range(problem.size):
        mass = problem.matrix[problem.row_start[index] + index]
        weight = 1.0 / mass
        unbalanced += problem.gradient[index] ** 2 * weight
        at_work += problem.impulse[index] ** 2 * weight + mass * (problem.change[index] ** 2 + 1e-12)
    return not unbalanced > TOLERANCE**2 * at_work  # also true of NaN, which the integrator then reports


@stage
def iterate(problem: Problem) -> int:
    """Go on from the present change in velocity until the problem is solved. Returns the number of iterations."""
    for iteration in range(1, MAX_ITERATIONS):
        _find_direction(problem)
        for index in range(problem.constraint_count):
            constraint = problem.constraints[index]
            constraint.change = jacobian_times(problem, constraint, problem.direction)
        _advance(problem, _line_search(problem))
        if _is_balanced(problem):
            return iteration
    return MAX_ITERATIONS


@stage
def solve(problem: Problem) -> int:
    """Fill in the change in velocity and each constraint's impulse. Returns the number of iterations."""
    for index in range(problem.size):
        problem.change[index] = 0.0
        problem.gradient[index] = -problem.impulse[index]
    for index in range(problem.constraint_count):
        constraint = problem.constraints[index]
        constraint.trial = constraint.bias - gained(constraint, jacobian_times(problem, constraint, problem.velocity))
        constraint.impulse = limited(constraint, constraint.trial)
        apply_impulse(problem, constraint, constraint.impulse)
    return iterate(problem)
