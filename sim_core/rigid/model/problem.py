"""The velocity problem that one island of touching bodies hands to the solver."""

from typing import Annotated

from sim_core.jit.structs import Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.declared import Per


class Term(Struct):
    """One non-zero column of a constraint's Jacobian."""

    unknown: int
    column: Vec3


class Constraint(Struct):
    """Up to three rows with velocity u = J v: one axial (x), and two tangential (y, z) that share a round limit.

    axial impulse = clamp(bias.x - gain u.x, lower, upper)
    tangential impulse = (bias.yz - tangent_gain u.yz), shortened to tangent_limit

    Impulses are in N s or N m s, and gains in kg or kg m^2.
    """

    first_term: int
    end_term: int  # the terms are in ascending order of their unknowns
    is_chain: bool  # if so, the later terms' unknowns are ancestors of the first's, and the skyline has room for it
    bias: Vec3
    gain: float
    lower: float
    upper: float
    tangent_gain: float
    tangent_limit: float
    normal_row: int  # for friction, the constraint whose axial impulse its limits follow; otherwise negative
    axial_ratio: float  # upper over that impulse, or zero if the axial limits are fixed
    tangent_ratio: float  # tangent_limit over that impulse
    yields: bool  # a tyre's, which stays a spring when the other contacts are made rigid
    slip_row: int  # for a contact, the constraint that has its friction if it does not itself; otherwise negative
    rebound: float  # the part of bias.x that makes a contact bounce
    impulse: Vec3  # the solver's answer; a guess on the way in
    stuck: bool  # a guess that the tangential impulse is inside its limit
    limits: Vec3  # the solver's own: lower, upper and tangent_limit, while it sets them aside
    predicted: Vec3  # the solver's own: the impulse, or its change, if it were linear
    target: Vec3  # the solver's own: the bias without any spring's present load
    trial: Vec3  # the solver's own: the impulse before it is limited
    change: Vec3  # the solver's own: how a full Newton step changes u


class Sweep(Struct):
    """A constraint in the coordinates that make the matrix the identity."""

    first_term: int
    end_term: int
    response: Vec3  # u from a unit axial impulse
    tangent_response: float  # the most tangential u from a unit tangential impulse


class Problem(Struct):
    """Find the change dv with matrix dv = impulse + sum(J^T constraint impulse at velocity + dv).

    Symmetric matrices are stored as skylines: row i holds columns first[i] to i, column j at row_start[i] + j.
    """

    size: int
    parents: Annotated[Table[int], Per("dofs")]  # each unknown's nearest ancestor in its tree, or negative
    own_first: Annotated[Table[int], Per("dofs")]  # the skyline of the trees alone
    first: Annotated[Table[int], Per("dofs")]
    row_start: Annotated[Table[int], Per("dofs")]
    matrix: Annotated[Table[float], Per("entries")]  # the mass matrix with all linear implicit terms
    gains: Annotated[Table[float], Per("dofs")]  # of the motors that have no constraint, for the matrix's diagonal
    velocity: Annotated[Table[float], Per("dofs")]  # at the start of the step
    impulse: Annotated[Table[float], Per("dofs")]  # of the forces that are known in advance
    constraints: Annotated[Table[Constraint], Per("constraints")]
    constraint_count: int
    terms: Annotated[Table[Term], Per("terms")]
    term_count: int
    change: Annotated[Table[float], Per("dofs")]  # the solver's answer, dv
    factor: Annotated[Table[float], Per("entries")]  # the solver's own, from here on
    gradient: Annotated[Table[float], Per("dofs")]
    direction: Annotated[Table[float], Per("dofs")]
    bending: Annotated[
        Table[int], Per("constraints")
    ]  # the constraints that are not linear along the present direction
    sweeps: Annotated[Table[Sweep], Per("constraints")]
    scaled_terms: Annotated[Table[Term], Per("terms")]
    scratch: Annotated[Table[Vec3], Per("dofs")]
    marked: Annotated[Table[bool], Per("dofs")]
