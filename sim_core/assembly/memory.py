"""Allocates the state, the control and the workspace, and enlarges whatever a step finds too small."""

import numpy as np

from sim_core.assembly.shapes import allocate_hierarchy
from sim_core.description.data import MOST_FAULTS
from sim_core.jit.structs import Table
from sim_core.maths.spatial import Spatial
from sim_core.maths.vectors import IDENTITY, Mat3, Vec3
from sim_core.rigid.collision.manifold import MAX_POINTS
from sim_core.rigid.collision.penetration import MAX_FACETS, MAX_VERTICES
from sim_core.rigid.collision.solids import CAP_CORNERS
from sim_core.rigid.constraints.contacts import CONSTRAINTS_PER_CONTACT
from sim_core.rigid.constraints.joints import CONSTRAINTS_PER_JOINT, TERMS_PER_JOINT
from sim_core.rigid.constraints.loops import CONSTRAINTS_PER_LOOP
from sim_core.rigid.model.declared import NEVER, Arrays, Renumbering, Stateful
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.problem import Constraint, Problem, Sweep, Term
from sim_core.rigid.model.shapes import HULL, Contact, Contacts, Face, Shape, Solid
from sim_core.rigid.model.state import (
    Command,
    Control,
    Fault,
    ImuState,
    JointMemory,
    Push,
    Rest,
    Sample,
    SampleQueue,
    State,
)
from sim_core.rigid.model.workspace import (
    CONTACTS_FULL,
    MATRIX_FULL,
    PAIRS_FULL,
    TERMS_FULL,
    ActuatorFault,
    Broad,
    Closure,
    Edge,
    ExtraLoad,
    Facet,
    Islands,
    Kinematics,
    Load,
    Narrow,
    Pair,
    Placement,
    Plane,
    Resistance,
    Rooms,
    Trial,
    Vertex,
    Workspace,
)

FIRST_CONTACTS = 256
FIRST_PAIRS = 256


def allocate_state(model: Model, positions: list[float], velocities: list[float], queues: int) -> State:
    sensors = model.sensors.array
    return State(
        positions=Table.of(float, positions),
        velocities=Table.of(float, velocities),
        accelerations=Table(float, len(velocities)),
        joints=Table(JointMemory, len(model.joints)),
        queues=Table(Command, queues),
        slewed=Table(Command, len(model.delay_lines)),
        rests=Table(Rest, len(model.trees)),
        soil_wrenches=Table(Spatial, len(model.mounts)),
        other_wrenches=Table(Spatial, len(model.mounts)),
        contacts=Contacts(items=Table(Contact, FIRST_CONTACTS)),
        imus=Table(ImuState, len(model.imus)),
        sample_queues=Table(SampleQueue, len(model.sensors)),
        samples=Table(Sample, int(sensors["slots"].sum())),
        sample_values=Table(float, int(sensors["slots"] @ sensors["width"])),
        sensor_memories=Table(float, int(sensors["memory_width"].sum())),
        delivery_step=NONE,
    )


def allocate_control(model: Model) -> Control:
    commands = Table(Command, model.command_count)
    commands.array["expires"] = NEVER
    return Control(commands=commands, pushes=Table(Push, len(model.mounts)), faults=Table(Fault, MOST_FAULTS))


def allocate_kinematics(model: Model) -> Kinematics:
    return Kinematics(bodies=Table(Placement, len(model.bodies)), motions=Table(Spatial, len(model.dofs)))


def allocate_loads(model: Model) -> Table[Load]:
    loads = Table(Load, len(model.bodies))
    loads.refer("extra", ExtraLoad)
    return loads


def allocate_narrow(corners: int) -> Narrow:
    """Scratch for shapes with up to this many corners or faces."""
    corners = max(corners, CAP_CORNERS)
    polygon = 2 * corners + 8  # each cut adds at most one corner
    candidates = polygon + corners + 4 * MAX_POINTS
    outline = Table(Vec3, 3)
    return Narrow(
        vertices=Table(Vertex, MAX_VERTICES),
        facets=Table(Facet, MAX_FACETS),
        horizon=Table(Edge, 3 * MAX_FACETS),
        reference=Table(Vec3, polygon),
        incident=Table(Vec3, polygon),
        clipped=Table(Vec3, polygon),
        triangle=Solid(
            shape=Shape(kind=HULL, corners=outline, faces=Table.of(Face, [Face(outline=outline)])), rotation=IDENTITY
        ),
        ahead=Solid(),
        candidates=Table(Contact, candidates),
        spacing=Table(float, candidates),
        planes=Table(Plane, corners + 1),
    )


def _fit_contacts(model: Model, state: State, work: Workspace) -> None:
    """Size everything that goes by the number of contacts."""
    contacts, joints, loops = len(state.contacts.items), len(model.joints), len(model.loops)
    rows = CONSTRAINTS_PER_CONTACT * contacts + CONSTRAINTS_PER_JOINT * joints + CONSTRAINTS_PER_LOOP * loops
    work.contacts = Contacts(items=Table(Contact, contacts))
    work.next_pair = Table(int, contacts)
    work.islands.edges = Table(Edge, 3 * contacts + 2 * joints + 4 * loops)
    work.axes, work.problem.bending = Table(Mat3, rows), Table(int, rows)
    work.problem.constraints, work.problem.sweeps = Table(Constraint, rows), Table(Sweep, rows)


def _allocate_trial(model: Model, state: State) -> Trial:
    vectors = {
        name: Table(float, len(model.dofs)) for name, kind in Trial.__annotations__.items() if kind == Table[float]
    }
    vectors["positions"] = Table(float, len(state.positions))
    return Trial(kinematics=allocate_kinematics(model), loads=allocate_loads(model), **vectors)


def allocate_workspace(model: Model, state: State) -> Workspace:
    corners = max(
        int(model.shapes.array[table][:, 1].max(initial=0)) for table in ("corners", "faces")
    )  # their lengths
    terms = TERMS_PER_JOINT * len(model.joints) + 16 * len(state.contacts.items)
    dofs, trees, shapes, joints = len(model.dofs), len(model.trees), len(model.shapes), len(model.joints)
    vectors = {name: Table(float, dofs) for name in ("velocity", "impulse", "change", "gradient", "direction")}
    work = Workspace(
        kinematics=allocate_kinematics(model),
        loads=allocate_loads(model),
        solids=Table(Solid, shapes),
        commands=Table(Command, model.command_count),
        actuator_faults=Table(ActuatorFault, model.command_count),
        broad=Broad(hierarchy=allocate_hierarchy(shapes), pairs=Table(Pair, FIRST_PAIRS), stale=True),
        narrow=allocate_narrow(corners),
        earlier_contact=Table(int, shapes),
        rooms=Rooms(),
        islands=Islands(
            neighbours=Table(int, trees),
            contacts=Table(int, trees),
            island_of=Table(int, trees),
            pressed=Table(bool, trees),
            restless=Table(bool, trees),
            members=Table(int, trees),
            unknowns=Table(int, dofs),
        ),
        problem=Problem(
            parents=Table(int, dofs),
            own_first=Table(int, dofs),
            first=Table(int, dofs),
            row_start=Table(int, dofs),
            matrix=Table(float, 32 * dofs),
            factor=Table(float, 32 * dofs),
            terms=Table(Term, terms),
            scaled_terms=Table(Term, terms),
            scratch=Table(Vec3, dofs),
            marked=Table(bool, dofs),
            **vectors,
        ),
        closures=Table(Closure, len(model.loops)),
        trial=_allocate_trial(model, state),
        joint_rows=Table(int, joints),
        positions=Table(float, len(state.positions)),
        velocities=Table(float, dofs),
        joints=Table(JointMemory, joints),
        slewed=Table(Command, len(model.delay_lines)),
        soil_wrenches=Table(Spatial, len(model.mounts)),
        other_wrenches=Table(Spatial, len(model.mounts)),
        resistances=Table(Resistance, shapes * len(model.media) + len(model.forces)),
    )
    _fit_contacts(model, state, work)
    return work


def enlarge(status: int, model: Model, state: State, work: Workspace) -> None:
    """Double the table that a step reported full."""
    problem = work.problem
    if status == CONTACTS_FULL:
        state.contacts.items = state.contacts.items.resized(2 * len(state.contacts.items))
        _fit_contacts(model, state, work)
    elif status == TERMS_FULL:
        problem.terms, problem.scaled_terms = Table(Term, 2 * len(problem.terms)), Table(Term, 2 * len(problem.terms))
    elif status == PAIRS_FULL:
        work.broad.pairs = Table(Pair, 2 * len(work.broad.pairs))
    elif status == MATRIX_FULL:
        problem.matrix, problem.factor = Table(float, 2 * len(problem.matrix)), Table(float, 2 * len(problem.matrix))


class Bodies(Stateful):
    """The rigid bodies' state, with a workspace that goes by its size."""

    state: State

    def __init__(self, model: Model, state: State, work: Workspace) -> None:
        super().__init__("bodies", state)
        self._model, self._work = model, work

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self._follow()

    def move_clock(self, jump: int) -> None:
        super().move_clock(jump)
        for line in self._model.delay_lines.array:
            queue = self.state.queues.array[line.queue :][: line.delay + 1]
            queue[:] = np.roll(queue, jump)

    def carry_from(self, old: Stateful, numbers: Renumbering) -> None:
        """Sleepers are woken, since what they rest on may have gone. New sensors have just taken samples."""
        state = self.state
        delivery, scan = state.delivery_step, state.scan_step
        super().carry_from(old, numbers)
        state.delivery_step, state.scan_step = delivery, max(scan, state.scan_step)
        state.rests.array[:] = 0
        self._follow()

    def _follow(self) -> None:
        self._work.placed = False
        if len(self._work.contacts.items) != len(self.state.contacts.items):
            _fit_contacts(self._model, self.state, self._work)
