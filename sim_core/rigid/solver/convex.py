"""Newton's method on a convex cost in the velocities.

Each constraint's impulse g(u) is minus the gradient of a convex function of its velocity u = J v, so the problem's
equation, A dv - p - J^T g = 0, marks the least of a strictly convex cost. Its Hessian is A + J^T G J with
G = -dg/du. The first step supposes that each constraint that was inside its limits at the last step stays so,
which makes it the only step most of the time.

Along a Newton direction d, write r(t) = g(t) - g(0) + t G J d for what the linearisation misses. Then
    gradient(t) = (1 - t) gradient(0) - J^T r(t),
so neither the line search nor the next gradient needs a product with A. Both skip the constraints that stay
linear along the whole step, for which r is zero.
"""

import math
from typing import NamedTuple

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table, copy_range
from sim_core.maths.vectors import ZERO, Vec3, clamp, dot, plus_dot, square
from sim_core.rigid.model.problem import Constraint, Problem
from sim_core.rigid.solver.skyline import factorise, substitute

MAX_ITERATIONS = 100
TOLERANCE = 1e-8  # on the impulse that is left unbalanced, relative to the impulses at work


@inline
def limited(constraint: Constraint, trial: Vec3) -> Vec3:
    """The nearest impulse that the constraint allows."""
    squared, limit = trial.y * trial.y + trial.z * trial.z, constraint.tangent_limit
    scale = 1.0 if squared <= limit * limit else (0.0 if limit == 0.0 else limit / math.sqrt(squared))
    return Vec3(clamp(trial.x, constraint.lower, constraint.upper), trial.y * scale, trial.z * scale)


class Slope(NamedTuple):
    """A symmetric matrix that does not mix the axial row with the tangential ones."""

    xx: float
    yy: float
    yz: float
    zz: float


@inline
def _slope_of_limits(constraint: Constraint, trial: Vec3) -> Slope:
    """The derivative of `limited`. Beyond the round limit an impulse can only turn."""
    axial = 1.0 if constraint.lower < trial.x < constraint.upper else 0.0
    squared = trial.y * trial.y + trial.z * trial.z
    if squared < constraint.tangent_limit * constraint.tangent_limit:
        return Slope(axial, 1.0, 0.0, 1.0)
    if constraint.tangent_limit == 0.0:
        return Slope(axial, 0.0, 0.0, 0.0)
    turn = constraint.tangent_limit / (squared * math.sqrt(squared))
    return Slope(axial, trial.z * trial.z * turn, -trial.y * trial.z * turn, trial.y * trial.y * turn)


@inline
def _times(slope: Slope, change: Vec3) -> Vec3:
    return Vec3(
        slope.xx * change.x, slope.yy * change.y + slope.yz * change.z, slope.yz * change.y + slope.zz * change.z
    )


@inline
def limited_change(constraint: Constraint, trial: Vec3, change: Vec3) -> Vec3:
    return _times(_slope_of_limits(constraint, trial), change)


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


@inline
def _add_stiffness(problem: Problem, begin: int, end: int, slope: Slope) -> None:
    """Add J^T G J to the factors, three rows at a time as they are factorised."""
    terms, row_start, factor = problem.terms, problem.row_start, problem.factor
    while end - begin >= 3:
        end -= 3
        one, two, three = terms[end], terms[end + 1], terms[end + 2]
        a, b, c = row_start[one.unknown], row_start[two.unknown], row_start[three.unknown]
        x, y, z = _times(slope, one.column), _times(slope, two.column), _times(slope, three.column)
        for j in range(begin, end + 1):
            unknown, column = terms[j].unknown, terms[j].column
            factor[a + unknown] = plus_dot(factor[a + unknown], x, column)
            factor[b + unknown] = plus_dot(factor[b + unknown], y, column)
            factor[c + unknown] = plus_dot(factor[c + unknown], z, column)
        factor[b + two.unknown] += dot(y, two.column)
        factor[c + two.unknown] += dot(z, two.column)
        factor[c + three.unknown] += dot(z, three.column)
    for i in range(begin, end):
        a, x = row_start[terms[i].unknown], _times(slope, terms[i].column)
        for j in range(begin, i + 1):
            factor[a + terms[j].unknown] += dot(x, terms[j].column)


@stage
def find_direction(problem: Problem) -> None:
    """Solve the Hessian at the present impulses for minus the gradient, and leave its factors."""
    size, row_start, factor = problem.size, problem.row_start, problem.factor
    copy_range(problem.matrix, factor, 0, row_start[size - 1] + size)
    for index in range(problem.constraint_count):
        constraint = problem.constraints[index]
        (xx, yy, yz, zz), gain = _slope_of_limits(constraint, constraint.trial), constraint.tangent_gain
        slope = Slope(xx * constraint.gain, yy * gain, yz * gain, zz * gain)
        if slope.xx + slope.yy + slope.zz > 0.0:
            _add_stiffness(problem, constraint.first_term, constraint.end_term, slope)
    factorise(size, problem.first, row_start, factor)
    for index in range(size):
        problem.direction[index] = -problem.gradient[index]
    substitute(size, problem.first, row_start, factor, problem.direction)


@inline
def _stays_linear(constraint: Constraint, start: Vec3, end: Vec3) -> bool:
    lower, upper, squared = constraint.lower, constraint.upper, constraint.tangent_limit * constraint.tangent_limit
    axial = (start.x > lower) == (end.x > lower) and (start.x < upper) == (end.x < upper)
    inside = max(start.y * start.y + start.z * start.z, end.y * end.y + end.z * end.z) < squared
    return axial and (inside or squared == 0.0)


@inline
def _slope_and_curvature(problem: Problem, bending: int, descent: float, length: float) -> tuple[float, float]:
    """The cost's first and second derivatives at a length along the direction. Its slope at zero is -descent."""
    slope, curvature = (length - 1.0) * descent, descent
    for index in range(bending):
        constraint = problem.constraints[problem.bending[index]]
        velocity, change = constraint.change, -gained(constraint, constraint.change)
        moved = constraint.trial + change * length
        slope -= dot(velocity, limited(constraint, moved) - constraint.impulse - constraint.predicted * length)
        curvature -= dot(velocity, limited_change(constraint, moved, change) - constraint.predicted)
    return slope, curvature


@inline
def _line_search(problem: Problem, bending: int) -> float:
    """The length, up to one, at which the cost is least: Newton's method on the slope, kept inside a bracket."""
    descent = 0.0
    for index in range(problem.size):
        descent -= problem.gradient[index] * problem.direction[index]
    length, low, high = 1.0, 0.0, 1.0
    for _ in range(60):
        slope, curvature = _slope_and_curvature(problem, bending, descent, length)
        if not abs(slope) > 1e-3 * descent or (slope < 0.0 and length == 1.0):
            break
        if slope < 0.0:
            low = length
        else:
            high = length
        length -= slope / curvature
        if not low < length < high:
            length = 0.5 * (low + high)
    return length


@stage
def _newton_step(problem: Problem) -> bool:
    """Returns whether the step was exact."""
    find_direction(problem)
    constraints, bending = problem.constraints, 0
    for index in range(problem.constraint_count):
        constraint = constraints[index]
        constraint.change = jacobian_times(problem, constraint, problem.direction)
        change = -gained(constraint, constraint.change)
        if not _stays_linear(constraint, constraint.trial, constraint.trial + change):
            constraint.predicted = limited_change(constraint, constraint.trial, change)
            problem.bending[bending] = index
            bending += 1
    length = _line_search(problem, bending) if bending > 0 else 1.0
    for index in range(problem.size):
        problem.change[index] += length * problem.direction[index]
        problem.gradient[index] *= 1.0 - length
    for index in range(bending):
        constraint = constraints[problem.bending[index]]
        constraint.predicted = constraint.impulse + constraint.predicted * length
    for index in range(problem.constraint_count):
        constraint = constraints[index]
        constraint.trial -= gained(constraint, constraint.change) * length
        constraint.impulse = limited(constraint, constraint.trial)
    for index in range(bending):
        constraint = constraints[problem.bending[index]]
        apply_impulse(problem, constraint, constraint.impulse - constraint.predicted)
    return bending == 0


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
    for iteration in range(1, MAX_ITERATIONS - 1):
        if _newton_step(problem) or _is_balanced(problem):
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
        constraint.limits = Vec3(constraint.lower, constraint.upper, constraint.tangent_limit)
        if constraint.lower < constraint.impulse.x < constraint.upper and constraint.gain > 0.0:
            constraint.lower, constraint.upper = -math.inf, math.inf
        if constraint.stuck:
            constraint.tangent_limit = math.inf
        constraint.trial = constraint.bias - gained(constraint, jacobian_times(problem, constraint, problem.velocity))
        constraint.impulse = limited(constraint, constraint.trial)
        apply_impulse(problem, constraint, constraint.impulse)
    exact = _newton_step(problem)
    for index in range(problem.constraint_count):
        constraint, supposed = problem.constraints[index], problem.constraints[index].impulse
        constraint.lower, constraint.upper, constraint.tangent_limit = constraint.limits
        constraint.impulse = limited(constraint, constraint.trial)
        if square(constraint.impulse - supposed) > 0.0:
            apply_impulse(problem, constraint, constraint.impulse - supposed)
            exact = False
    return 1 if exact or _is_balanced(problem) else min(1 + iterate(problem), MAX_ITERATIONS)
