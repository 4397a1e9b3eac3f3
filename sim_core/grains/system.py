"""A bed of grains that can be stepped."""

import copy
import math
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import SimulationError
from sim_core.grains.data import (
    PLANE,
    WALLS,
    Batch,
    Brush,
    Crew,
    Grains,
    Link,
    Memories,
    Memory,
    Obstacle,
    Slot,
    Sphere,
)
from sim_core.grains.law import build_law
from sim_core.grains.listing import list_neighbours, load, rows_of, unload, with_room
from sim_core.grains.memories import chain_memories, remember_contacts
from sim_core.grains.neighbours import Grid
from sim_core.grains.packing import CONTACT, Packing, masses_of, spheres_of
from sim_core.grains.sleep import Sleep
from sim_core.grains.stepping import dismiss, needs_listing, serve, take_substeps
from sim_core.jit.stages import load_stages
from sim_core.jit.structs import Short, Struct, Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.declared import NEVER
from sim_core.rigid.model.model import NONE

SKIN = 0.4  # of the smallest sphere's radius
USUAL_THREADS = 8
RESERVED_MEMORIES = 10  # for each sphere; the system lends memory only for those that are used

Result = TypeVar("Result")
Saved = tuple[dict[str, Any], list[dict[str, Any]]]


def _copy_fields(struct: Struct) -> dict[str, Any]:
    values = {name: getattr(struct, name) for name in type(struct).__annotations__}
    return {
        name: value.resized(len(value)) if isinstance(value, Table) else copy.copy(value)
        for name, value in values.items()
        if not isinstance(value, Struct)
    }


def _contact_columns(memories: NDArray[Any]) -> dict[str, NDArray[Any]]:
    return {
        name: memories[name][:, :3] if name in ("spring", "roll") else memories[name] for name in CONTACT.names or ()
    }


def _walls(material: data.Grains) -> list[Obstacle]:
    (length, width), sides = (
        material.size,
        material.friction if material.wall_friction is None else material.wall_friction,
    )
    normals = np.array([(0, 0, 1), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)], dtype=float)
    distances = (material.depth, 0.5 * length, 0.5 * length, 0.5 * width, 0.5 * width)
    return [
        Obstacle(
            kind=PLANE, source=NONE, firmness=1.0, position=-distance * normal, rotation=[normal] * 3, friction=friction
        )
        for normal, distance, friction in zip(normals, distances, (material.friction, *[sides] * 4), strict=True)
    ]


class GrainSystem:
    """All is in the bed's frame. The bed has a floor, and four sides that rise without end.

    With `repeats`, it has no sides across y: a grain that leaves by one comes back by the other. With `spills`, the
    sides end at the surface, and level ground goes on from there.
    """

    def __init__(
        self,
        material: data.Grains,
        packing: Packing,
        gravity: Sequence[float] = (0.0, 0.0, -9.81),
        timestep: float | None = None,
        *,
        repeats: bool = False,
        spills: bool = False,
        obstacles: Table[Obstacle] | None = None,
    ) -> None:
        self.material, self.timestep, clump = material, timestep or material.longest_substep, material.clump
        self.threads = material.threads or min(len(os.sched_getaffinity(0)), USUAL_THREADS)
        self.lock = threading.RLock()  # held while the tables are replaced, or read from another thread
        self.bed = bed = packing.copy()  # right for the sleepers; for the rest, as at the last listing
        if clump is not None and len(bed.orientations) == 0:
            bed.orientations = np.tile((0.0, 0.0, 0.0, 1.0), (len(bed), 1))
        sizes = np.outer(bed.radii if len(bed) else [material.radius], [1.0] if clump is None else clump.radii)
        room = Table(Memory, max(len(bed.contacts), RESERVED_MEMORIES * sizes.size))
        memories = Memories(heads=Table(Short, sizes.size), items=room, count=len(bed.contacts))
        for name, column in _contact_columns(room.array[: len(bed.contacts)]).items():
            column[:] = bed.contacts[name]
        bed.contacts = np.zeros(0, CONTACT)
        chain_memories(memories)
        self.grains = Grains(
            timestep=self.timestep,
            gravity=gravity,
            friction=material.friction,
            pair_law=build_law(material, self.timestep, rigid_partner=False),
            obstacle_law=build_law(material, self.timestep, rigid_partner=True),
            spills=spills,
            skin=SKIN * sizes.min(),
            spheres=Table(Sphere, 0),
            slots=Table(Slot, 0),
            batches=Table(Batch, 0),
            wall_brushes=Table(Brush, 0),
            brushes=Table(Brush, 0),
            obstacles=Table.of(Obstacle, _walls(material)).resized(
                WALLS + (0 if obstacles is None else len(obstacles))
            ),
            pattern=Table.of(Vec3, [] if clump is None else clump.centres),
            mobility=np.zeros(3) if clump is None else 1.0 / np.array(clump.moments),
            memories=memories,
            crew=Crew(size=1),
        )
        period = material.size[1] if repeats else 0.0
        self.grid = Grid(period=period, largest=sizes.max(), touching=Table(Link, 64), apart=Table(Link, 64))
        if repeats and period < 3.0 * (2.0 * sizes.max() + self.grains.skin):
            raise ValueError(f"a bed that repeats every {period:g} m is too narrow for its grains")
        reach = 1.0 if clump is None else float((np.linalg.norm(clump.centres, axis=1) + clump.radii).max())
        self.reach = reach * float(bed.radii.max(initial=material.radius))  # m, of a grain from its centre
        self.top = float(bed.positions[:, 2].max(initial=-material.depth)) + self.reach  # m, of any grain so far
        self.extent = 0.5 * np.array(material.size)  # m, along x and y, of the bed and of all that has spilt
        self.sleep: Sleep | None = None
        if material.sleep and math.hypot(*gravity) > 0.0 and not repeats:
            restless = not bed.settled or math.hypot(*gravity[:2]) > 1e-9 or gravity[2] > 0.0
            self.sleep = Sleep(material, bed.positions, 2.0 * self.reach, math.hypot(*gravity), awake=restless)
        self.awake = np.zeros(0, dtype=np.int64)  # the grains that are being stepped
        self.earlier_impulses, self.listings = np.zeros((WALLS, 3)), 0
        self._pool = ThreadPoolExecutor(max(self.threads - 1, 1), "grouser-grains")
        self._obstacles = obstacles  # which keeps alive the shapes that its copies point to
        if obstacles is not None:
            self.grains.obstacles.array[WALLS:] = obstacles.array
        load_stages()
        self._check(np.arange(len(bed)))
        # The tables are filled at the first substep, by when the caller has let go of its own copy of a large bed.
        load(self.grains, self.grid, material, bed, self.awake, np.zeros(0, dtype=bool))
        list_neighbours(self.grains, self.grid, 1)

    @property
    def time(self) -> float:
        return int(self.grains.substep) * self.timestep

    @property
    def masses(self) -> Floats:
        return masses_of(self.material, self.bed.radii)

    @property
    def wall_impulses(self) -> Floats:
        """All [N s] that grains awake have given the floor, and the sides at least and greatest x, then y."""
        return self.earlier_impulses + self.grains.wall_impulses.array.reshape(-1, WALLS, 3).sum(axis=0)

    def advance(self, substeps: int) -> None:
        """Take some substeps, with every obstacle standing still."""
        until = int(self.grains.substep) + substeps
        while self.grains.substep < until:
            self.run(lambda: take_substeps(self.grains, until))

    def run(self, lead: Callable[[], Result]) -> Result:
        """Call a stage that takes substeps, with the neighbours listed and the other threads at hand."""
        if needs_listing(self.grains):
            self.list_again()
        self.grains.crew.dismissed = False
        helpers = [self._pool.submit(serve, self.grains, thread) for thread in range(1, self.grains.crew.size)]
        try:
            return lead()
        finally:
            dismiss(self.grains)
            for helper in helpers:
                helper.result()

    def present(self) -> Packing:
        """Every grain as it is now, without the contacts. Safe from any thread, and changes nothing."""
        with self.lock:
            bed = self.bed.copy()
            unload(self.grains, self.grid, self.material, self.awake, bed)
        return bed

    def spheres(self) -> tuple[Floats, Floats]:
        """The centres and radii of every sphere."""
        bed = self.present()
        return spheres_of(self.material.clump, bed.positions, bed.radii, bed.orientations)

    def packing(self) -> Packing:
        """As `present`, with the history of the contacts among the grains and with the walls."""
        with self.lock:
            self._unload()
            bed, memories = self.bed.copy(), self.grains.memories.items.array[: self.grains.memories.count]
            memories = memories[(memories["owner"] >= 0) & (memories["other"] >= -WALLS)]
            bed.contacts, bed.settled = np.zeros(len(memories), CONTACT), False
            for name, column in _contact_columns(memories).items():
                bed.contacts[name] = column
            self._load()
        return bed

    def save(self) -> Saved:
        """A copy of all that changes, which disturbs nothing."""
        with self.lock:
            own = {
                name: copy.deepcopy(getattr(self, name))
                for name in ("bed", "sleep", "awake", "top", "extent", "earlier_impulses")
            }
            return own, [_copy_fields(struct) for struct in (self.grains, self.grains.memories, self.grains.crew)]

    def restore(self, saved: Saved) -> None:
        with self.lock:
            vars(self).update(copy.deepcopy(saved[0]))
            for struct, fields in zip((self.grains, self.grains.memories, self.grains.crew), saved[1], strict=True):
                for name, value in fields.items():
                    setattr(struct, name, value.resized(len(value)) if isinstance(value, Table) else value)

    def packing_of(self, saved: Saved) -> Packing:
        """The packing of a saved state. It is worked out on a copy, so the bed may be stepped meanwhile."""
        twin = copy.copy(self)
        twin.lock, twin.grains = threading.RLock(), Grains(memories=Memories(), crew=Crew())
        twin.grid = Grid(
            period=self.grid.period, largest=self.grid.largest, touching=Table(Link, 64), apart=Table(Link, 64)
        )
        twin.restore(saved)
        return twin.packing()

    def list_again(self) -> None:
        with self.lock:
            self._unload()
            self._load()

    def _check(self, numbers: NDArray[np.int64]) -> None:
        bed, rows = self.bed, rows_of(self.bed, numbers)
        (length, width), (x, y, z) = self.material.size, bed.positions[rows].T
        inside = (np.abs(x) < 0.5 * length) & (z > -self.material.depth)
        if self.grid.period == 0.0:
            inside &= np.abs(y) < 0.5 * width
        inside |= (z > 0.0) & bool(self.grains.spills)
        finite = np.isfinite(x + y + z + sum(bed.velocities[rows].T) + sum(bed.spins[rows].T))
        if not np.all(inside & finite):
            index = int(np.argmin(inside & finite))
            where = ", ".join(f"{part:.4g}" for part in (x[index], y[index], z[index]))
            fault = f"has escaped from the bed, and is at ({where}) in it" if finite[index] else "is not finite"
            raise SimulationError(
                f"at {self.time:.6g} s, grain {numbers[index]} {fault}. Something has crushed or struck it too hard: "
                "raise `terrain.grains.youngs_modulus`, lower `terrain.grains.timestep`, or keep bodies farther from "
                "the bed's floor and sides"
            )

    def _unload(self) -> None:
        grains = self.grains
        unload(grains, self.grid, self.material, self.awake, self.bed)
        self._check(self.awake)
        positions = self.bed.positions[rows_of(self.bed, self.awake)]
        self.top = max(self.top, float(positions[:, 2].max(initial=-math.inf)) + self.reach)
        if grains.spills and len(positions):
            self.extent = np.maximum(self.extent, np.abs(positions[:, :2]).max(axis=0) + self.reach)
        self.earlier_impulses, ends, memories = self.wall_impulses, grains.slabs.array[-1], grains.memories
        most = int(memories.count + 4 * ends["first_batch"] + ends["first_brush"] + grains.brush_count)
        memories.items = with_room(memories.items, most, int(memories.count))
        remember_contacts(grains, self.grid.touching)

    def _load(self) -> None:
        grains, bodies = self.grains, self.grains.obstacles.array[WALLS:]
        extents = np.einsum("nij,ni->nj", np.abs(bodies["rotation"]), bodies["half_size"])
        boxes = np.stack([bodies["position"] - extents, bodies["position"] + extents], axis=1)
        half = np.append(self.extent, self.material.depth)
        gaps = np.maximum(boxes[:, 0] - np.append(half[:2], self.top), -half - boxes[:, 1]).max(axis=1)
        bodies["travel"], bodies["allowance"] = 0.0, np.maximum(grains.skin, gaps - 2.0 * self.reach)
        if self.sleep is None:
            near, awake, grains.listed_until = np.arange(len(self.bed)), np.ones(len(self.bed), dtype=bool), NEVER
        else:
            positions, velocities = self.bed.positions[self.awake], self.bed.velocities[self.awake]
            near, awake = self.sleep.choose(
                self.time,
                self.awake,
                positions,
                velocities,
                boxes[bodies["moves"]],
                np.array([-half, [*self.extent, self.top]]),
            )
            still = self.awake[~np.isin(self.awake, near[awake], kind="table")]
            self.bed.velocities[still] = self.bed.spins[still] = 0.0
            grains.listed_until = grains.substep + math.ceil(0.25 * self.sleep.calming_time / self.timestep)
        self.awake = near[awake]
        load(grains, self.grid, self.material, self.bed, near, awake)
        list_neighbours(grains, self.grid, self.threads)
        self.listings += 1
