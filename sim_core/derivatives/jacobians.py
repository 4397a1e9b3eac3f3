"""The Jacobians of a world's next step, by the quickest route that suits that step."""

from collections.abc import Callable

from sim_core.assembly.memory import enlarge
from sim_core.assembly.world import Assembly
from sim_core.derivatives.colouring import colouring_for
from sim_core.derivatives.data import BLOCK, UNSUITED, Balance, Block, Lineariser, Steps
from sim_core.derivatives.differences import difference_steps
from sim_core.derivatives.implicit import differentiate_solve
from sim_core.derivatives.integration import LONE_DOFS, LONE_INPUTS
from sim_core.derivatives.sandbox import Subject, imitate, sandbox_for
from sim_core.derivatives.soil import NOTES_FULL, keep_soil, restore_soil, soil_notes
from sim_core.derivatives.tangents import Motion, require_differentiable, tangents_of
from sim_core.description.data import Floats
from sim_core.errors import CommandError
from sim_core.host.memory import memory_at_hand
from sim_core.jit.structs import Table
from sim_core.maths.spatial import Spatial
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.declared import allocate
from sim_core.rigid.model.model import COMPLEMENTARITY, NONE
from sim_core.rigid.model.workspace import CONTACTS_FULL, MATRIX_FULL, OK, PAIRS_FULL, TERMS_FULL

# Powers of two, which a sum does not round. Soil is in single precision, and needs larger ones.
PROBE_SIZES = Vec3(2.0**-26, 2.0**-28, 2.0**-16)
STEP_SIZES = Vec3(2.0**-27, 2.0**-24, 2.0**-16)
SOIL_SIZES = Vec3(2.0**-20, 2.0**-13, 2.0**-13)
FIRST_NOTES = 16  # tiles
UNCHECKED_BYTES = 5e7


def _allocate(parts: Assembly) -> Lineariser:
    model, state = parts.model, parts.state
    size, width = len(model.dofs), 2 * len(model.dofs) + len(model.joints)
    if (needed := 40.0 * size * width) > UNCHECKED_BYTES and needed > (at_hand := memory_at_hand()):
        raise CommandError(
            f"the Jacobians of {size:,} DoFs need {needed / 1e9:,.1f} GB, and {at_hand / 1e9:,.1f} GB of memory is at "
            "hand; linearise a world with fewer bodies"
        )
    own = Lineariser(base_balance=Balance(), moved_balance=Balance())
    allocate(own, dofs=size, bodies=len(model.bodies), tangent=2 * size)
    own.subject = Subject(model=model, state=state, control=parts.control, ruts=parts.ruts)
    own.base, own.moved = sandbox_for(parts), sandbox_for(parts)
    own.tangents, own.colouring = tangents_of(parts), colouring_for(parts)
    own.step_sizes = Steps(sizes=SOIL_SIZES if parts.soil else STEP_SIZES, is_central=True)
    own.probe_sizes = own.step_sizes if parts.soil else Steps(sizes=PROBE_SIZES)
    own.other_end = Motion(positions=Table(float, len(state.positions)), velocities=Table(float, size))
    own.jacobian, own.lone = Table(float, 2 * size * width), Table(float, 2 * LONE_DOFS * LONE_INPUTS)
    blocks = -(-width // BLOCK)
    own.sides = Table(float, blocks * size * BLOCK)
    rows = own.sides.array.reshape(blocks, size, 2, 3)
    own.blocks = Table.of(Block, [Block(rows=Table.over(Spatial, block)) for block in rows])
    return own


class Jacobians:
    def __init__(self, parts: Assembly) -> None:
        require_differentiable(parts)
        model, size = parts.model, 2 * len(parts.model.dofs)
        self._parts, self.own, self._notes = parts, _allocate(parts), soil_notes(FIRST_NOTES) if parts.soil else None
        both = self.own.jacobian.array.reshape(size, size + len(model.joints))
        self._by_state, self._by_effort = both[:, :size], both[:, size:]
        self._is_one_solve = size > 0 and not (
            model.contact_model == COMPLEMENTARITY
            or len(model.loops) > 0
            or len(model.kinematic_bases) > 0
            or model.trees.array["kinematic"].any()
            or (model.shapes.array["belt"] != NONE).any()
        )
        self.was_implicit = False  # whether the last came from the solver's Hessian

    def find(self, answer: Callable[[int], None]) -> tuple[Floats, Floats]:
        """`answer` is given a status that concerns the world itself. It makes room, or raises."""
        self.was_implicit = self._is_one_solve and self._run(differentiate_solve, answer)
        if not self.was_implicit:
            self._run(difference_steps, answer)
        return self._by_state.copy(), self._by_effort.copy()

    def _run(self, route: Callable[[Lineariser], int], answer: Callable[[int], None]) -> bool:
        while (status := route(self.own) if self._notes is None else self._on_soil(route)) not in (OK, UNSUITED):
            self._answer(status, answer)
        return status == OK

    def _on_soil(self, route: Callable[[Lineariser], int]) -> int:
        own, parts, notes = self.own, self._parts, self._notes
        assert notes is not None
        if (status := imitate(own.base, own.subject) or keep_soil(own.base, parts.ruts, notes)) != OK:
            return status
        try:
            return route(own)
        finally:
            restore_soil(parts.model.ground, parts.ruts, notes)

    def _answer(self, status: int, answer: Callable[[int], None]) -> None:
        boxes, work = (self.own.base, self.own.moved), self._parts.work
        if status == NOTES_FULL and self._notes is not None:
            self._notes = soil_notes(2 * len(self._notes.tiles))
        elif status in (CONTACTS_FULL, TERMS_FULL, PAIRS_FULL, MATRIX_FULL):
            for box in boxes:
                enlarge(status, self._parts.model, box.state, box.work)
        else:
            stopped = (self.own.moved if self.own.is_moved else self.own.base).work
            work.stopped_by, work.failed_body = stopped.stopped_by, stopped.failed_body
            work.safe_timestep = stopped.safe_timestep
            answer(status)
