"""What every constraint is made of."""

from sim_core.maths.kernel import inline
from sim_core.maths.vectors import Vec3
from sim_core.model.problem import Constraint, Problem

RELAXATION = 0.01  # s; a stiff spring's damper is this times its stiffness, so an overlap closes with no bounce
RECOVERY_SPEED = 0.2  # m/s or rad/s; the fastest that a deep overlap is pushed apart


@inline
def add_constraint(problem: Problem, bias: float, gain: float, lower: float, upper: float) -> Constraint:
    """Start a constraint with only its axial row and no terms."""
    constraint = problem.constraints[problem.constraint_count]
    problem.constraint_count += 1
    constraint.first_term = constraint.end_term = problem.term_count
    constraint.bias = Vec3(bias, 0.0, 0.0)
    constraint.gain, constraint.lower, constraint.upper = gain, lower, upper
    constraint.tangent_gain = constraint.tangent_limit = 0.0
    return constraint


@inline
def add_term(problem: Problem, constraint: Constraint, unknown: int, column: Vec3) -> None:
    term = problem.terms[problem.term_count]
    term.unknown, term.column = unknown, column
    problem.term_count += 1
    constraint.end_term = problem.term_count


@inline
def spring_gain(stiffness: float, timestep: float) -> float:
    """An implicit spring and damper gives the impulse -dt k (x + (dt + RELAXATION) v) = gain (target velocity - v)."""
    return timestep * stiffness * (timestep + RELAXATION)


@inline
def approach_velocity(distance: float, timestep: float) -> float:
    """The target velocity of a one-sided spring: just close a gap within the step, or work an overlap off."""
    return -distance / timestep if distance > 0.0 else min(-distance / (timestep + RELAXATION), RECOVERY_SPEED)
