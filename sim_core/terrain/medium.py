"""Heightfield soil as a medium: its stage in the step, its state, and the memory that it takes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description.errors import DescriptionError
from sim_core.description.terrain.grains import rounded
from sim_core.host.memory import memory_at_hand
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.rigid.collision.ground import is_near_ground
from sim_core.rigid.media import Medium
from sim_core.rigid.model.declared import Arrays, Indices, Renumbering, Stateful, allocate
from sim_core.rigid.model.ground import Ground, Soil
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.shapes import Shape, Solid
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import MEDIUM_STOPPED, OK, Workspace
from sim_core.terrain.compounding import Compounding, join_compounds, moved_shapes
from sim_core.terrain.data import (
    TILE_CELLS,
    TILES_FULL,
    TOUCHES_FULL,
    Cell,
    Claim,
    Grip,
    SoilData,
    SoilStep,
    Touch,
    Touches,
)
from sim_core.terrain.laws import LawElement
from sim_core.terrain.marking import move_soil
from sim_core.terrain.pressing import press_soil
from sim_core.terrain.tiles import UNCHECKED_BYTES, Tiles, lacks_tiles, require_memory
from sim_core.terrain.view import Terrain

USABLE_MEMORY = 0.8  # of what is at hand, which drifts
NEAR_SOIL = 1.0  # m; a body that starts higher may never come down
UNDERSIDE = 0.1  # m above the lowest shape of a robot or object, within which others land with it
FIRST_TILES = 8  # of a rover's first metres of ruts
RESIDENT_SHARE = 0.6  # of the most that a slab's tables take; the system lends nothing for their empty ends


@stage
def _load(medium: SoilData, model: Model, state: State, work: Workspace) -> int:
    ruts, step = medium.ruts, medium.step
    step.number, step.touches.count, step.patch_count, step.wall_count = state.step, 0, 0, 0
    step.status = TILES_FULL if lacks_tiles(ruts) else OK
    for index in range(len(medium.compounds)):
        shapes = medium.compounds[index].shapes
        if step.status == OK and (
            len(shapes) > 1 or is_near_ground(model, state, work.solids[shapes[0]], ruts.highest)
        ):
            step.status = press_soil(medium, model, state, shapes, work)
    return MEDIUM_STOPPED if step.status in (TOUCHES_FULL, TILES_FULL) else step.status


def _cells_under(half_sizes: NDArray[Any], ground: Ground, cell: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """The most that each can touch however it falls, and the most in the box round those, for cells of a size."""
    _, width, length = 2.0 * np.sort(half_sizes).T / cell + 2.0
    relief = ground.relief
    every = (relief.east - relief.west) * (relief.north - relief.south) / cell**2
    return np.minimum(width * length, every), np.minimum(0.5 * (width + length) ** 2, every)


class SoilMedium(Medium):
    state: SoilData

    def __init__(
        self,
        ground: Ground,
        tiles: Tiles,
        shapes: Table[Shape],
        entities: list[Compounding],
        shifts: Mapping[str, Indices],
        law: LawElement,
    ) -> None:
        """The shifts are those of the entities' numbers in the model, and end with the totals."""
        self._ground, self._tiles = ground, tiles
        step = SoilStep(law=law, touches=Touches(items=Table(Touch, 0)), cut=Table(Soil, 1))
        data, self._has_own_soils = SoilData(ruts=tiles.state, step=step), law.element.function or ground.has_crust
        allocate(data, shapes=len(shapes), walls=int(shifts["walls"][-1]))
        self.hollows, self._moved = join_compounds(data, entities, shifts), moved_shapes(data)
        self._has_parts = len(self._moved) > len(data.compounds)
        kinds = (Touch, Grip, *([Claim, Claim] if self._has_parts else []), *([Soil] if self._has_own_soils else []))
        self._touch_bytes = sum(kind.storage.itemsize for kind in kinds)  # a hash table's share is about a claim
        self._shapes = shapes
        super().__init__("soil", data, _load, None, move_soil)
        self._fit_touches()

    def memory_for(self, shapes: list[int] | Indices, cell: float) -> float:
        """The most bytes that it takes to carry these shapes on cells of a size. Each table may be half empty."""
        touched, boxed = _cells_under(self._shapes.array["half_size"][shapes], self._ground, cell)
        return 2.0 * float(touched.sum() * self._touch_bytes + boxed.sum() * Cell.storage.itemsize)

    def landing_shapes(self, solids: Table[Solid]) -> list[int]:
        """Those with which robots and objects, placed as these solids are, stand on the soil or are about to."""
        shapes, relief = self._moved, self._ground.relief
        low, high = (solids.array[end][shapes] for end in ("low", "high"))
        least, most = (
            np.maximum(low[:, :2], (relief.west, relief.south)),
            np.minimum(high[:, :2], (relief.east, relief.north)),
        )
        xs, ys = np.linspace(least.T, most.T, 9, axis=-1)
        heights = Terrain(self._ground, self.state.ruts, None).undisturbed_height(xs[:, None], ys[..., None])
        gaps = low[:, 2] - np.fmax.reduce(heights, axis=(1, 2), initial=-math.inf)
        gaps[(least > most).any(axis=1)] = math.inf  # beyond the edge
        owners = self._shapes.array["owner"][shapes]
        lowest = np.full(owners.max(initial=0) + 1, math.inf)
        np.minimum.at(lowest, owners, gaps)
        return shapes[(gaps < NEAR_SOIL) & (gaps <= np.maximum(lowest[owners], 0.0) + UNDERSIDE)].tolist()

    def memory_at_start(self, solids: Table[Solid]) -> float:
        """The bytes that the system will lend for the first ruts and contacts."""
        return max(
            FIRST_TILES * TILE_CELLS * Cell.storage.itemsize,
            RESIDENT_SHARE * self.memory_for(self.landing_shapes(solids), float(self._ground.cell)),
        )

    def check_memory(self, owners: dict[int, str], solids: Table[Solid]) -> None:
        """Refuse robots and objects, given by their numbers as owners, that would fill the memory as they lie down."""
        if self.memory_for(self._moved, cell := float(self._ground.cell)) < UNCHECKED_BYTES:
            return
        of_owners = np.flatnonzero(np.isin(self._shapes.array["owner"], list(owners)))
        shapes = np.intersect1d(self.landing_shapes(solids), of_owners).astype(int).tolist()
        needed = self.memory_for(shapes, cell)
        if needed < UNCHECKED_BYTES or needed <= (at_hand := memory_at_hand()):
            return
        largest = self._shapes[max(shapes, key=lambda index: self.memory_for([index], cell))]
        _, width, length = 2.0 * np.sort(largest.half_size)
        coarser = cell * math.sqrt(needed / (USABLE_MEMORY * at_hand))
        while self.memory_for(shapes, coarser) > USABLE_MEMORY * at_hand and coarser < length:
            coarser *= 1.05
        raise DescriptionError(
            f"terrain.cell: with cells of {cell:g} m, the soil under {owners[int(largest.owner)]!r} ({length:g} x "
            f"{width:g} m) and the other bodies on it could need {needed / 1e9:,.1f} GB, and {at_hand / 1e9:,.1f} "
            f"GB of memory is at hand. It would fit with a `cell` of {rounded(coarser, up=True)}."
        )

    def resume(self) -> None:
        ruts = self.state.ruts
        if self.state.step.status == TOUCHES_FULL:
            require_memory(2 * len(ruts.grips) * self._touch_bytes, "contacts", float(self._ground.cell))
            ruts.grips = ruts.grips.resized(2 * len(ruts.grips))
            self._fit_touches()
        else:
            self._tiles.make_room()

    def load(self, arrays: Arrays) -> None:
        super().load(arrays)
        self._fit_touches()

    def carry_from(self, old: Stateful, numbers: Renumbering) -> None:
        self.state.ruts = self._tiles.state
        super().carry_from(old, numbers)
        self._fit_touches()

    def _fit_touches(self) -> None:
        step, grips = self.state.step, len(self.state.ruts.grips)
        if len(step.touches.items) != grips:
            step.touches.items = Table(Touch, grips)
            if self._has_parts:
                step.claims, step.heads = Table(Claim, grips), Table(int, 2 * grips)
            if self._has_own_soils:
                step.soils, step.soil_numbers = Table(Soil, grips), Table(int, grips)
