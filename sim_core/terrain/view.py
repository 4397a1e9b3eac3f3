"""The terrain as Python sees it."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.host.locks import FairLock, cached_property
from sim_core.jit.direct import unchecked
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.rigid.collision.relief import covers, surface_at
from sim_core.rigid.model.ground import BEKKER, Ground
from sim_core.terrain.data import TILE_SIDE, Ruts
from sim_core.terrain.ruts import laid_soil, shown_rise, soil_at, soil_shown

if TYPE_CHECKING:
    from sim_core.terrain.payloads import PayloadMedium
    from sim_core.terrain.spheres import SoilCloud, Spheres

MAPPED, LAID, SHOWN = range(3)  # soils
FEW_POINTS = 512


class Particles(Protocol):
    """A medium that takes the ground's place. These are safe from any thread."""

    def positions(self) -> NDArray[np.float64]: ...

    def radii(self) -> NDArray[np.float64]: ...

    def spheres(self) -> "Spheres": ...


class Continuum(Protocol):
    """Likewise."""

    def particles(self, *, with_velocities: bool = False) -> NDArray[Any]: ...

    def spheres(self) -> "SoilCloud": ...

    def cloud(self, near: Floats, most: int) -> "SoilCloud": ...

    def heap_up(self, xs: Table[float], ys: Table[float], heights: Table[float]) -> None: ...


def surface_soils(terrain: data.Terrain | None) -> list[data.Soil | None]:
    """What the ground's surface may be of. None is rigid ground, or the floor under continuum soil."""
    if terrain is None:
        return []
    own, bed = [terrain.soil, *terrain.other_soils], terrain.continuum
    return own if bed is None else [*own * bed.is_patch, *bed.soils, None]


class Tile(NamedTuple):
    """A square of soil cells."""

    column: int
    row: int
    x: float  # m, of its least corner
    y: float  # m
    size: float  # m


@stage
def _heights(
    ground: Ground, ruts: Ruts, with_ruts: bool, xs: Table[float], ys: Table[float], out: Table[float]
) -> None:
    for index in range(len(out)):
        x, y = xs[index], ys[index]
        out[index] = math.nan
        if covers(ground.relief, x, y):
            out[index] = surface_at(ground.relief, x, y).height + (shown_rise(ground, ruts, x, y) if with_ruts else 0.0)


@stage
def _soils(ground: Ground, ruts: Ruts, kind: int, xs: Table[float], ys: Table[float], out: Table[int]) -> None:
    for index in range(len(out)):
        x, y = xs[index], ys[index]
        if covers(ground.relief, x, y):
            out[index] = (soil_at(ground, x, y), laid_soil(ground, x, y), soil_shown(ground, ruts, x, y))[kind]


class Terrain:
    """Safe to read from any thread, also while the simulation runs."""

    def __init__(self, ground: Ground, ruts: Ruts, grains: data.Grains | None = None) -> None:
        self._ground, self._ruts, self._grains = ground, ruts, grains
        self.lock = FairLock()  # held while the tiles or the grains are read from outside the step, or moved
        self.bed: Particles | None = None
        self.continuum: Continuum | None = None
        self.payloads: PayloadMedium | None = None

    def take_over(self, other: "Terrain") -> None:
        """From now on, show the soil and grains of another with the same ground."""
        with self.lock:
            self._ruts, self.bed, self.continuum = other._ruts, other.bed, other.continuum
            self.payloads = other.payloads

    @property
    def grain_positions(self) -> NDArray[np.float64]:
        """The centres [m] of the grains in the world frame, (grains, 3). Each keeps its row."""
        with self.lock:
            return np.zeros((0, 3)) if self.bed is None else self.bed.positions()

    @property
    def grain_radii(self) -> NDArray[np.float64]:
        """In metres, for the same rows. A clump's pattern is scaled by it."""
        return np.zeros(0) if self.bed is None else self.bed.radii()

    @property
    def particle_positions(self) -> NDArray[np.float64]:
        """Of continuum soil, in the world frame [m], (particles, 3). In a bed laid whole, each keeps its row."""
        return self._of_particles("position").reshape(-1, 3)

    @property
    def particle_velocities(self) -> NDArray[np.float64]:
        """In m/s, for the same rows."""
        return self._of_particles("velocity").reshape(-1, 3)

    @property
    def particle_masses(self) -> NDArray[np.float64]:
        """In kg, for the same rows."""
        return self._of_particles("mass")

    def _of_particles(self, field: str) -> NDArray[np.float64]:
        with self.lock:
            if self.continuum is None:
                return np.zeros(0)
            return self.continuum.particles(with_velocities=field == "velocity")[field].copy()

    def spheres(self) -> "Spheres":
        """The grains now, frozen."""
        if self.bed is None:
            raise ValueError("this terrain has no grains; give it `model: dem`")
        with self.lock:
            return self.bed.spheres()

    def loose_soil(self) -> "SoilCloud":
        """The continuum soil that is no part of the surface now, as in a bucket or in the air, less its inside."""
        with self.lock:
            return self._require_continuum().spheres()

    def carried_soil(self) -> "SoilCloud":
        """The `bekker` or `rft` soil that is in buckets, drums and skips, as spheres for drawing it."""
        from sim_core.terrain.spheres import SoilCloud

        with self.lock:
            if self.payloads is None:
                return SoilCloud(np.zeros(3), 0.0, np.zeros(0, np.float32), 0, 0.0)
            return self.payloads.spheres()

    def particle_cloud(self, near: Floats, most: int) -> "SoilCloud":
        """Every particle of continuum soil or, if they are more than `most`, the top layer nearest to a point."""
        with self.lock:
            return self._require_continuum().cloud(near, most)

    def _require_continuum(self) -> Continuum:
        if self.continuum is None:
            raise ValueError("this terrain has no continuum soil; give it `model: mpm`")
        return self.continuum

    @property
    def cell(self) -> float:
        """The side [m] of the cells in which ruts and heaps are kept, or zero if there can be none."""
        return float(self._ground.cell)

    @property
    def pit(self) -> NDArray[np.float64]:
        """(1, 4) or (0, 4): west, east, south and north [m] of where grains take the ground's place."""
        corners = np.column_stack([self._ground.pit_low[:2], self._ground.pit_high[:2]]).reshape(1, 4)
        return corners[: self._grains is not None]

    def over_grains(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.bool_]:
        (west, south, _), (east, north, _) = self._ground.pit_low, self._ground.pit_high
        inside = np.greater(x, west) & np.less(x, east) & np.greater(y, south) & np.less(y, north)
        return inside & (self._grains is not None)

    @overload
    def height(self, x: float, y: float) -> float: ...
    @overload
    def height(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]: ...
    def height(self, x: ArrayLike, y: ArrayLike) -> float | NDArray[np.float64]:
        """The surface's height [m], ruts, heaps and grains included, or NaN beyond the edge."""
        return self._sample(x, y, with_ruts=True)

    def height_without_pit(self, x: ArrayLike, y: ArrayLike, *, with_ruts: bool = True) -> NDArray[np.float64]:
        """Of the ground, as if it went on across a bed of grains, and nothing had spilt onto heightfield soil."""
        return np.asarray(self._sample(x, y, with_ruts=with_ruts, with_grains=False))

    @overload
    def undisturbed_height(self, x: float, y: float) -> float: ...
    @overload
    def undisturbed_height(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]: ...
    def undisturbed_height(self, x: ArrayLike, y: ArrayLike) -> float | NDArray[np.float64]:
        return self._sample(x, y, with_ruts=False)

    @overload
    def soil_index(self, x: float, y: float) -> int: ...
    @overload
    def soil_index(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.int64]: ...
    def soil_index(self, x: ArrayLike, y: ArrayLike) -> int | NDArray[np.int64]:
        """0 for the terrain's own soil, and from 1 for its other soils."""
        return self._soil_numbers(x, y, MAPPED)

    def surface_index(self, x: ArrayLike, y: ArrayLike, *, with_ruts: bool = True) -> NDArray[np.int64]:
        """Which of `surface_soils` is on top now, or was before anything moved."""
        with self.lock:
            return np.asarray(self._soil_numbers(x, y, SHOWN if with_ruts else LAID))

    def _soil_numbers(self, x: ArrayLike, y: ArrayLike, kind: int) -> int | NDArray[np.int64]:
        xs, ys = np.broadcast_arrays(x, y)
        out = Table(int, xs.size)
        _soils(self._ground, self._ruts, kind, Table.of(float, xs.ravel()), Table.of(float, ys.ravel()), out)
        return out.array.reshape(xs.shape) if xs.ndim else int(out[0])

    @property
    def last_change(self) -> int:
        """The step by whose end the soil's surface was as it is now."""
        with self.lock:
            return int(self._ruts.tiles.array["changed"][: self._ruts.tile_count].max(initial=0))

    def changed_tiles(self, since_step: int) -> list[Tile]:
        """The tiles whose surface has moved at or after a step."""
        with self.lock:
            tiles = self._ruts.tiles.array[: self._ruts.tile_count]
            tiles = tiles[tiles["changed"] >= max(since_step, 0)]
        relief, size = self._ground.relief, float(TILE_SIDE * self._ground.cell)
        places = zip(tiles["column"].tolist(), tiles["row"].tolist(), strict=True)
        return [
            Tile(column, row, relief.west + column * size, relief.south + row * size, size) for column, row in places
        ]

    def _few_heights(self, x: Any, y: Any, with_ruts: bool) -> float | NDArray[np.float64] | None:
        """At one point or a few, in tables that are kept, since making them would take most of the time."""
        is_one = isinstance(x, float | int) and isinstance(y, float | int)
        if not (
            is_one or (type(x) is type(y) is np.ndarray and x.shape == y.shape and x.ndim and x.size <= FEW_POINTS)
        ):
            return None
        with self.lock:
            xs, ys, out = self._few
            if is_one:
                xs.array[0], ys.array[0], out.length = x, y, 1
            else:
                xs.array[: x.size], ys.array[: x.size], out.length = x.ravel(), y.ravel(), x.size
            unchecked(_heights)(self._ground, self._ruts, with_ruts, xs, ys, out)
            return out.array.item(0) if is_one else out.array[: x.size].reshape(x.shape).copy()

    @cached_property
    def _few(self) -> list[Table[float]]:
        return [Table(float, FEW_POINTS) for _ in range(3)]

    def _sample(
        self, x: ArrayLike, y: ArrayLike, *, with_ruts: bool, with_grains: bool = True
    ) -> float | NDArray[np.float64]:
        if self._grains is None and self.continuum is None and (few := self._few_heights(x, y, with_ruts)) is not None:
            return few
        xs, ys = np.broadcast_arrays(x, y)
        out, points = Table(float, xs.size), (Table.of(float, xs.ravel()), Table.of(float, ys.ravel()))
        with self.lock:
            _heights(self._ground, self._ruts, with_ruts, *points, out)
            if with_ruts and with_grains and self.continuum is not None and self._ground.kind >= BEKKER:
                self.continuum.heap_up(*points, out)
        if with_grains and (bed := self._grains) is not None:
            inside = self.over_grains(xs, ys).ravel() & ~np.isnan(out.array)
            over_x, over_y = xs.ravel()[inside], ys.ravel()[inside]
            if with_ruts and self.bed is not None and len(over_x):
                out.array[inside] = self.spheres().surface.in_world(over_x, over_y)
            else:
                out.array[inside] = bed.height + (over_x - bed.position[0]) * math.tan(bed.slope)
        return out.array.reshape(xs.shape) if xs.ndim else float(out[0])


class TileWatch:
    """It reads only what changed since its last look, so a long drive adds next to nothing to its cost."""

    def __init__(self, terrain: Terrain) -> None:
        self._terrain = terrain
        self._step = 0
        self._known: set[Tile] = set()
        self._tiles: list[Tile] = []
        self._middles = np.empty((0, 2))  # m, of the tiles

    def changed(self, step: int) -> list[Tile]:
        """Those changed since the last call. `step` is one that the simulation has reached."""
        undone: list[Tile] = []
        if step < self._step:  # a snapshot was restored
            undone, self._step = self._tiles, 0
            self._known, self._tiles, self._middles = set(), [], np.empty((0, 2))
        changed, self._step = self._terrain.changed_tiles(self._step), step
        if new := [tile for tile in changed if tile not in self._known]:
            self._known.update(new)
            self._tiles += new
            middles = [(tile.x + tile.size / 2, tile.y + tile.size / 2) for tile in new]
            self._middles = np.vstack([self._middles, middles])
        return undone + changed

    def nearest(self, point: Floats, count: int) -> list[Tile]:
        """Of all that have ever changed, the nearest first."""
        distances = np.hypot(*(self._middles - point[:2]).T)
        chosen = np.argpartition(distances, count)[:count] if len(distances) > count else np.arange(len(distances))
        return [self._tiles[index] for index in chosen[np.argsort(distances[chosen])].tolist()]
