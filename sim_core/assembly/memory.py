"""Allocates the workspace, and enlarges whatever a step finds too small."""

from sim_core.collision.manifold import MAX_POINTS
from sim_core.collision.penetration import MAX_FACETS, MAX_VERTICES
from sim_core.collision.solids import CAP_CORNERS
from sim_core.constraints.joints import CONSTRAINTS_PER_JOINT, TERMS_PER_JOINT
from sim_core.maths.spatial import Spatial
from sim_core.maths.structs import Table
from sim_core.maths.vectors import IDENTITY, Vec3
from sim_core.model.ground import TILE_CELLS, Touch, Touches
from sim_core.model.model import Model
from sim_core.model.problem import Constraint, Problem, Term
from sim_core.model.shapes import HULL, Contact, Contacts, Shape, Solid
from sim_core.model.state import JointMemory, State
from sim_core.model.workspace import (
    CONTACTS_FULL,
    MATRIX_FULL,
    TERMS_FULL,
    TILES_FULL,
    TOUCHES_FULL,
    Edge,
    Facet,
    Islands,
    Kinematics,
    Load,
    Narrow,
    Placement,
    Plane,
    Vertex,
    Workspace,
)


def allocate_kinematics(model: Model) -> Kinematics:
    return Kinematics(bodies=Table(Placement, len(model.bodies)), motions=Table(Spatial, len(model.freedoms)))


def allocate_narrow(corners: int) -> Narrow:
    """Scratch for shapes with up to this many corners."""
    corners = max(corners, CAP_CORNERS)
    polygon = 2 * corners + 8  # each cut adds at most one corner
    candidates = polygon + corners + 4 * MAX_POINTS
    return Narrow(
        vertices=Table(Vertex, MAX_VERTICES),
        facets=Table(Facet, MAX_FACETS),
        horizon=Table(Edge, 3 * MAX_FACETS),
        reference=Table(Vec3, polygon),
        incident=Table(Vec3, polygon),
        clipped=Table(Vec3, polygon),
        triangle=Solid(shape=Shape(kind=HULL, corners=Table(Vec3, 3)), rotation=IDENTITY),
        ahead=Solid(),
        candidates=Table(Contact, candidates),
        spacing=Table(float, candidates),
        planes=Table(Plane, 2 * corners),  # Euler's formula allows 2 n - 4 faces
    )


def _fit_contacts(model: Model, state: State, work: Workspace) -> None:
    """Size everything that goes by the number of contacts."""
    contacts, joints = len(state.contacts.items), len(model.joints)
    work.contacts = Contacts(items=Table(Contact, contacts))
    work.next_pair = Table(int, contacts)
    work.islands.edges = Table(Edge, 3 * contacts + 2 * joints)
    work.problem.constraints = Table(Constraint, contacts + CONSTRAINTS_PER_JOINT * joints)


def allocate_workspace(model: Model, state: State, corners: int) -> Workspace:
    freedoms, trees, shapes, joints = len(model.freedoms), len(model.trees), len(model.shapes), len(model.joints)
    vectors = {name: Table(float, freedoms) for name in ("velocity", "impulse", "change", "gradient", "direction")}
    work = Workspace(
        kinematics=allocate_kinematics(model),
        loads=Table(Load, len(model.bodies)),
        solids=Table(Solid, shapes),
        sweep=Table.of(int, range(shapes)),
        narrow=allocate_narrow(corners),
        earlier_contact=Table(int, shapes),
        touches=Touches(items=Table(Touch, len(state.ruts.touches.items))),
        islands=Islands(
            neighbours=Table(int, trees),
            contacts=Table(int, trees),
            reached=Table(bool, trees),
            members=Table(int, trees),
            unknowns=Table(int, freedoms),
        ),
        problem=Problem(
            first=Table(int, freedoms),
            row_start=Table(int, freedoms),
            matrix=Table(float, 32 * freedoms),
            factor=Table(float, 32 * freedoms),
            terms=Table(Term, TERMS_PER_JOINT * joints + 16 * len(state.contacts.items)),
            **vectors,
        ),
        joint_rows=Table(int, joints),
        positions=Table(float, len(state.positions)),
        velocities=Table(float, freedoms),
        joints=Table(JointMemory, joints),
    )
    _fit_contacts(model, state, work)
    return work


def enlarge(status: int, model: Model, state: State, work: Workspace) -> None:
    """Double the table that a step reported full."""
    ruts, problem = state.ruts, work.problem
    if status == CONTACTS_FULL:
        state.contacts.items = state.contacts.items.resized(2 * len(state.contacts.items))
        _fit_contacts(model, state, work)
    elif status == TOUCHES_FULL:
        ruts.touches.items = ruts.touches.items.resized(2 * len(ruts.touches.items))
        work.touches.items = Table(Touch, len(ruts.touches.items))
    elif status == TILES_FULL:
        ruts.cells = ruts.cells.resized(2 * len(ruts.tiles) * TILE_CELLS)
        ruts.tiles = ruts.tiles.resized(2 * len(ruts.tiles))
    elif status == TERMS_FULL:
        problem.terms = Table(Term, 2 * len(problem.terms))
    elif status == MATRIX_FULL:
        problem.matrix, problem.factor = Table(float, 2 * len(problem.matrix)), Table(float, 2 * len(problem.matrix))
