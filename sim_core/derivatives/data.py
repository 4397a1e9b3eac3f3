"""The memory in which one step is differentiated."""

from typing import Annotated, Final

from sim_core.derivatives.sandbox import Sandbox, Subject
from sim_core.derivatives.soil import SoilNotes
from sim_core.derivatives.tangents import Motion, Tangents
from sim_core.jit.structs import Struct, Table
from sim_core.maths.spatial import Spatial
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.declared import Per

UNSUITED: Final = 101  # a status: the step is more than one convex solve, or its constraints are about to change

# What is displaced, in the order of the Jacobian's columns
POSITION: Final = 0
VELOCITY: Final = 1
EFFORT: Final = 2

BLOCK: Final = 6  # right-hand sides that are solved together, as the parts of a `Spatial`


class Steps(Struct):
    """Of finite differences."""

    sizes: Vec3  # of a position [m or rad], a velocity [m/s or rad/s] and an effort [N or N m]
    is_central: bool


class Colouring(Struct):
    """See `colouring`."""

    is_coupled: bool  # whether a controller or a force may tie one tree to another
    mixes_efforts: bool  # whether a controller may pass one joint's effort to another
    waits: bool  # whether a controller works on demand, so that the last two follow the loans
    always_coupled: bool
    always_mixes: bool
    always_dense: Annotated[Table[bool], Per("trees")]
    is_dense: Annotated[Table[bool], Per("trees")]  # whether each of its DoFs has a colour of its own
    first: Annotated[Table[int], Per("trees")]  # of its colours
    end: Annotated[Table[int], Per("trees")]
    colours: Annotated[Table[int], Per("dofs")]
    count: int
    causes: Annotated[Table[int], Per("dofs")]  # for each, the displaced DoF that alone can affect it, or negative


class Balance(Struct):
    """What the solver's change in velocity leaves of the known impulses, before those of the constraints."""

    dofs: Annotated[Table[float], Per("dofs")]  # N s or N m s
    subtrees: Annotated[Table[Spatial], Per("bodies")]  # N m s, N s; on each body with all that it carries
    changes: Annotated[Table[Spatial], Per("bodies")]  # rad/s, m/s; scratch


class Block(Struct):
    rows: Table[Spatial]  # for each unknown


class Lineariser(Struct):
    subject: Subject
    base: Sandbox  # at the subject's state
    moved: Sandbox  # at a displaced one
    is_moved: bool  # which of the two was tried last
    is_one_solve: bool  # whether the world's steps can be, so that the implicit function theorem is worth trying
    was_implicit: bool  # whether it gave the answer
    notes: SoilNotes  # with no room, if there is no soil
    tangents: Tangents
    jacobian: Table[float]  # (2 dofs, 2 dofs + joints), the answer: A beside B
    step_sizes: Steps  # for whole steps
    probe_sizes: Steps  # for the terms of the solver's equation
    tangent: Annotated[Table[float], Per("tangent")]  # scratch from here on
    ahead: Annotated[Table[float], Per("tangent")]
    middle: Motion  # where the step ends with no displacement
    colouring: Colouring
    base_balance: Balance
    moved_balance: Balance
    dofs: Annotated[Table[int], Per("dofs")]  # of each unknown
    columns: Annotated[Table[int], Per("dofs")]  # for each unknown, where its cause's column starts, or negative
    # (blocks, unknowns, BLOCK): the right-hand sides, and then the derivatives of the solution. With central
    # differences the second half has the backward ones.
    sides: Table[float]
    blocks: Table[Block]  # the same memory
    lone: Table[float]  # (12, 18): the Jacobian of a lone body's integration
