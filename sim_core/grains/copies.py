"""Frozen copies of a bed, for whatever reads it later or on another thread."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description.data import Floats
from sim_core.grains.coupling import GrainBed
from sim_core.grains.packing import spheres_of
from sim_core.grains.surface import Surface
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.state import State
from sim_core.rigid.sampling.queues import held_samples

if TYPE_CHECKING:
    from sim_core.sensors.rays.data import Cells

TOP_LAYER = 4.0  # of the largest grain's radius: the depth of the centres that can be seen from above


class Spheres:
    """Every sphere of a bed at one step, grain by grain. It is kept in single precision, in the bed's frame."""

    def __init__(self, bed: GrainBed, radii: Table[float], step: int, time: float) -> None:
        self._bed, self._radii, self.step, self.time = bed, radii, step, time
        grains, clump = bed.system.present(), bed.system.material.clump
        self.per_grain = 1 if clump is None else len(clump.radii)
        centres, _ = spheres_of(clump, grains.positions, grains.radii, grains.orientations)
        velocities = grains.velocities
        if clump is not None:
            arms = centres.reshape(-1, self.per_grain, 3) - grains.positions[:, None]
            velocities = (velocities[:, None] + np.cross(grains.spins[:, None], arms)).reshape(-1, 3)
        self._centres, self._velocities = centres.astype(np.float32), velocities.astype(np.float32)

    def __len__(self) -> int:
        return len(self._radii)

    @property
    def nbytes(self) -> int:
        return self._centres.nbytes + self._velocities.nbytes

    def centres(self, chosen: Any = slice(None)) -> Floats:
        """In the world frame [m], of all or of those that an index array chooses."""
        return self._bed.to_world(self._centres[chosen])

    def velocities(self, chosen: Any = slice(None)) -> Floats:
        """Of the centres, in world axes [m/s]."""
        return self._velocities[chosen] @ self._bed.axes

    def radii(self, chosen: Any = slice(None)) -> Floats:
        return np.array(self._radii.array[chosen])

    @cached_property
    def surface(self) -> Surface:
        return Surface(self._bed.system.material, self._bed.system.reach, self._centres, self._radii)

    def nearest(self, point: Floats, most: int) -> NDArray[np.int64]:
        """The rows of at most so many: the top layer and all above it before the buried, and then by distance."""
        if len(self) <= most:
            return np.arange(len(self))
        (x, y, z), system = self._centres.T, self._bed.system
        along, across, _ = (self._bed.axes @ (point - self._bed.origin)).tolist()
        distances = np.hypot(x - along, y - across)
        buried = z < self.surface.at(x, y) - TOP_LAYER * system.reach
        return np.sort(np.argpartition(distances + buried * np.float32(2 * sum(system.material.size)), most)[:most])

    @property
    def cells(self) -> "Cells":
        """For rays. It is not kept, since it is several times the copy's size."""
        from sim_core.sensors.rays.grains import sort_into_cells

        bed = self._bed
        return sort_into_cells(bed.system.material, bed.origin, bed.axes, Table.of(Vec3, self._centres), self._radii)


class Copies:
    """Keeps one for each scan that a sensor has last delivered or has yet to, and the last that was asked for."""

    def __init__(self, bed: GrainBed, model: Model, state: State, timestep: float, casting: list[int]) -> None:
        self._bed, self._model, self._state, self._timestep = bed, model, state, timestep
        self._radii = Table.of(float, bed.system.spheres()[1])
        self._views = casting  # the sensors that cast rays
        self.restore({})

    def latest(self) -> Spheres:
        """From any thread. While a step is being taken, some grains are part of the way through it."""
        latest = self._latest
        return latest if latest is not None and latest.step == self._state.step else self._copy()

    def exact(self) -> Spheres:
        """For the thread that steps, between two steps."""
        scanned = self.scanned.get(int(self._state.step))
        return self._copy() if scanned is None else scanned

    def is_seen_now(self) -> bool:
        """Whether a sensor that casts rays delivers at this step."""
        return self._state.delivery_step == self._state.step and any(
            samples[0].due == self._state.step for samples in self._held()
        )

    def note_scans(self) -> None:
        """Call it after every step."""
        if self._state.scan_step == self._state.step:
            self._keep_scans()

    def restore(self, scanned: dict[int, Spheres]) -> None:
        """A scan whose grains are not among these sees the present ones."""
        self.scanned = scanned  # by step; replaced, never changed
        self._latest: Spheres | None = None
        self._keep_scans()

    def _held(self) -> list[NDArray[Any]]:
        return [held_samples(self._model, self._state, sensor)[1] for sensor in self._views]

    def _keep_scans(self) -> None:
        steps = {step for samples in self._held() for step in samples["source"].tolist()}
        kept = {step: spheres for step, spheres in self.scanned.items() if step in steps}
        self.scanned = dict.fromkeys(steps, self._copy()) | kept if len(kept) < len(steps) else kept

    def _copy(self) -> Spheres:
        step = int(self._state.step)
        self._latest = spheres = Spheres(self._bed, self._radii, step, step * self._timestep)
        return spheres
