"""Samples the shells that are the ground as a grid of heights, and keeps as triangles whatever stands out of it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ..data import Floats, Geometry, Object, Terrain
from ..errors import DescriptionError
from ..geometry.floors import Grid, crossings, least, lowest, most, surface_of, vector_areas
from ..geometry.grids import MOST_POINTS, MOST_SIDE, Size, fill_gaps
from ..geometry.meshes import file_version, load_mesh, read_triangles
from ..geometry.resting import undisturbed_heights
from ..geometry.transforms import transform
from .mesh_choice import KINDS
from .shells import BROAD, GENTLE, HEADROOM, MINOR, Mask, Shell, Solid

SPACINGS = (0.025, 0.1)  # m, the least and the most, unless the ground is too wide for them
POINTS = (1025**2, 2049**2)  # that wide ground has: the first, or four for each triangle, up to the second
CRACK = 0.3  # m; a narrower gap in the ground is closed
PIT = 10.0  # m below the lowest ground, where there is none
PLANAR = 1e-4  # m from a plane
LEAST_PROUD = 0.03  # m, by which a triangle must stand out of the soil to stay solid


def lay_grid(shells: Sequence[Shell], base: Terrain | None, size: Size | None, spacing: float | None) -> Grid:
    """Over all the ground, or over `size` of it: about the origin if that is on it, and otherwise about its middle."""
    low = np.min([shell.floor.low[:2] for shell in shells], axis=0)
    high = np.max([shell.floor.high[:2] for shell in shells], axis=0)
    if base:
        own = Grid.of(base)
        low, high = (own.low, own.high) if size else (np.minimum(low, own.low), np.maximum(high, own.high))
    elif size:
        middle = np.zeros(2) if (low <= 0).all() and (high >= 0).all() else (low + high) / 2
        low, high = np.maximum(low, middle - np.divide(size, 2)), np.minimum(high, middle + np.divide(size, 2))
    if not spacing:
        plans = np.concatenate([shell.solid.areas[shell.gentle, 2] for shell in shells])
        points = np.clip(4 * len(plans), *POINTS) if not base else POINTS[1]
        fine = np.clip(math.sqrt(2 * np.median(plans)) / 2, *SPACINGS)
        spacing = max(min(fine, (high - low).max() / 128), math.sqrt(np.prod(high - low) / points))
    columns, rows = (math.ceil(side / spacing - 1e-6) + 1 for side in high - low)
    if rows * columns > MOST_POINTS:
        raise DescriptionError(
            f"{spacing:g} m needs {columns} x {rows} heights, past the limit of {MOST_SIDE} x {MOST_SIDE}. "
            "Make it larger, or give a `size` for the part that is soft."
        )
    return Grid(low, high, (max(rows, 2), max(columns, 2)))


def sample_ground(shells: Sequence[Shell], base: Terrain | None, grid: Grid) -> Terrain:
    """Rigid, and with the material of the largest shell's object. It is the highest of the shells and the base."""
    heights = np.full(grid.shape, np.nan)
    for shell in shells:
        first = np.maximum(np.floor((shell.floor.low[:2] - grid.low) / grid.steps), 0).astype(int)
        last = np.minimum(np.ceil((shell.floor.high[:2] - grid.low) / grid.steps), np.subtract(grid.shape[::-1], 1))
        if (last > first).all():
            window = heights[first[1] : int(last[1]) + 1, first[0] : int(last[0]) + 1]
            own = Grid(grid.low + first * grid.steps, grid.low + last * grid.steps, (len(window), window.shape[1]))
            np.fmax(window, _soil_of(shell, own), out=window)
    _widen(heights, grid)
    if plane := undisturbed_heights(base):
        assert base is not None
        x, y = grid.nodes  # a plane is endless, and a heightmap's edge may lie on the grid's
        own = Grid.of(base)
        slack = np.inf if base.heights.size == 4 else grid.steps.max()
        beyond = np.maximum(np.maximum(own.low[0] - x, x - own.high[0]), np.maximum(own.low[1] - y, y - own.high[1]))
        inner = plane(x.clip(own.low[0] + 1e-9, own.high[0] - 1e-9), y.clip(own.low[1] + 1e-9, own.high[1] - 1e-9))
        heights = np.fmax(heights, np.where(beyond <= slack, inner, np.nan))
    if (void := np.isnan(heights)).all():
        raise DescriptionError("none of the ground lies within it")
    floor = float(np.nanmin(heights)) - PIT
    heights[void] = floor
    heights = _simplest(heights)
    (x, y), material = ((grid.low + grid.high) / 2).tolist(), max(shells, key=lambda s: s.area).solid.thing.material
    return Terrain(grid.size, heights, material, centre=(x, y), bottom=floor + PIT / 2 if void.any() else None)


def _simplest(heights: Floats) -> Floats:
    """Only its corners if it is a plane, which is the fastest to collide with. Its edge may be bevelled."""
    if min(heights.shape) < 4:
        return heights
    inner, (rows, columns) = heights[1:-1, 1:-1], heights.shape
    per_row, per_column = (inner[-1, 0] - inner[0, 0]) / (rows - 3), (inner[0, -1] - inner[0, 0]) / (columns - 3)
    plane = inner[0, 0] + per_row * np.arange(-1, rows - 1)[:, None] + per_column * np.arange(-1, columns - 1)
    errors = np.abs(heights - plane)
    is_plane = errors[1:-1, 1:-1].max() < PLANAR and errors.max() < LEAST_PROUD / 2
    return plane[:: rows - 1, :: columns - 1].round(12) + 0.0 if is_plane else heights


def _soil_of(shell: Shell, grid: Grid) -> Floats:
    """Under a rock or a building that is one with the ground, the soil goes on as a membrane would."""
    soft = shell.soft_faces()
    heights = lowest(shell.solid.triangles[soft], grid)
    if len(soft) == len(shell.upward) or np.isnan(heights).all():
        return heights
    others = lowest(shell.solid.triangles[np.setdiff1d(shell.upward, soft, assume_unique=True)], grid)
    void = np.isnan(heights) & np.isnan(others)
    if (np.isnan(heights) & ~void).any():
        fill_gaps(heights)
    return np.where(void, np.nan, np.fmin(heights, others))


def _widen(heights: Floats, grid: Grid) -> None:
    """Carries the ground's slope across its cracks, and one node past its edge so that the soil covers all of it."""
    from scipy.ndimage import maximum_filter, minimum_filter

    if not (void := np.isnan(heights)).any():
        return
    reach = math.ceil(CRACK / 2 / grid.steps.min())
    closed = minimum_filter(maximum_filter(~void, 2 * reach + 1), 2 * reach + 1)
    wanted, padded = void & maximum_filter(closed, 3), np.pad(heights, 2, constant_values=np.nan)
    for _ in range(2 * reach + 1):
        rows, columns = np.nonzero(wanted)
        sums, weights = np.zeros((2, len(rows)))
        for down, across in product((-1, 0, 1), repeat=2):
            near, far = (padded[rows + 2 + k * down, columns + 2 + k * across] for k in (1, 2))
            is_gentle = np.abs(near - far) < 2 * grid.steps.max()
            weight = np.isfinite(near) * np.where(is_gentle, 1.0, 1e-6)
            sums += weight * np.nan_to_num(np.where(is_gentle, 2 * near - far, near))
            weights += weight
        rows, columns = rows[weights > 0], columns[weights > 0]
        heights[rows, columns] = padded[rows + 2, columns + 2] = sums[weights > 0] / weights[weights > 0]
        wanted[rows, columns] = False


class Cutter:
    """Takes out of static objects what a terrain stands for."""

    def __init__(self, shells: Sequence[Shell], terrain: Terrain, grid: Grid) -> None:
        self._shells, self._grid, self._spacing = shells, grid, float(grid.steps.max())
        self._heights = terrain.heights
        if terrain.heights.shape != grid.shape:
            self._heights = Grid.of(terrain).read(terrain.heights, *grid.nodes)
        if terrain.bottom is not None:  # the corners of a ragged edge may reach past the soil's
            from scipy.ndimage import maximum_filter

            self._heights = np.where(self._heights < terrain.bottom, maximum_filter(self._heights, 3), self._heights)
        self.proud = max(LEAST_PROUD, self._spacing / 4)
        self._area = min(sum(shell.area for shell in shells), math.prod(grid.size))

    def _above(self, points: Floats) -> Floats:
        """How far they are above the soil; endlessly, beyond its edge."""
        gaps = points[..., 2] - self._grid.read(self._heights, points[..., 0], points[..., 1])
        return np.where(np.isnan(gaps), np.inf, gaps)

    def standing(self, triangles: Floats, proud: float) -> tuple[Mask, Floats]:
        """Those that stand out of the soil, and the parts that do of large gentle ones which also lie on it."""
        whole, parts = np.zeros(0, bool), [np.empty((0, 3, 3))]
        while len(triangles):
            gaps, middles = self._above(triangles), self._above(triangles.sum(axis=1) / 3)
            low, high = np.minimum(least(gaps), middles), np.maximum(most(gaps), middles)
            sides, areas = np.square(triangles - np.roll(triangles, -1, axis=1)).sum(axis=2), vector_areas(triangles)
            is_gentle = np.abs(areas[:, 2]) > GENTLE * np.linalg.norm(areas, axis=1)
            is_large = is_gentle & (most(sides) > (2 * self._spacing) ** 2)
            wide = np.flatnonzero(is_large & (np.abs(areas[:, 2]) > 8 * self._spacing**2))
            for faces, nodes, z in crossings(triangles[wide], self._grid):
                np.minimum.at(low, wide[faces], z - self._heights.flat[nodes])
                np.maximum.at(high, wide[faces], z - self._heights.flat[nodes])
            is_mixed = is_large & (low <= proud) & (high > proud)
            if len(whole):
                parts.append(triangles[(high > proud) & ~is_mixed])
            else:
                whole = (high > proud) & ~is_mixed
            order = (sides[is_mixed].argmax(axis=1)[:, None] + np.arange(3)) % 3  # the longest side first
            a, b, c = np.take_along_axis(triangles[is_mixed], order[..., None], axis=1).swapaxes(0, 1)
            triangles = np.concatenate([np.stack([a, (a + b) / 2, c], axis=1), np.stack([(a + b) / 2, b, c], axis=1)])
        return whole, np.concatenate(parts)

    def _cut(self, solid: Solid, is_ground: Mask, proud: float) -> tuple[Mask, Floats]:
        """The faces that stay, and the parts of others that do, in the shape's own frame."""
        kept = ~is_ground[solid.labels]
        kept[is_ground[solid.labels]], parts = self.standing(solid.triangles[~kept], proud)
        pose = transform(solid.thing.rotation, solid.thing.position) @ solid.shape.origin
        return kept, (parts - pose[:3, 3]) @ pose[:3, :3]

    def remainder(self, thing: Object) -> Object:
        """It may be left with no shapes."""
        solids = {shell.solid.shape: shell.solid for shell in self._shells if shell.solid.thing is thing}
        collisions, rigid = [], [np.empty((0, 2, 3))]
        for shape in thing.collisions:
            if solid := solids.get(shape):
                is_ground = np.isin(range(len(solid.plans)), [s.label for s in self._shells if s.solid is solid])
                kept, parts = self._cut(solid, is_ground, self.proud)
                collisions += _as_mesh(shape, np.concatenate([surface_of(shape)[kept], parts]))
                rigid.append(solid.bounds[~is_ground])
            else:
                collisions.append(shape)
                rigid += [Solid(thing, shape, surface_of(shape)).bounds] if shape.kind in KINDS else []
        visuals = [each for shape in thing.visuals for each in self._visible(thing, shape, np.concatenate(rigid))]
        return replace(thing, collisions=tuple(collisions), visuals=tuple(visuals))

    def _visible(self, thing: Object, shape: Geometry, rigid: Floats) -> list[Geometry]:
        """A visual, less the shells that picture the ground. `rigid` are the bounds of its object's other shells."""
        if shape.kind not in KINDS or (own := _drawn(shape)) is None:
            return [shape]
        solid = Solid(thing, shape, own)
        gaps, plan = np.abs(self._above(solid.triangles.sum(axis=1) / 3)), np.abs(solid.areas[:, 2])
        plan *= (plan > GENTLE * solid.sizes) & np.isfinite(gaps)
        lying = solid.sums(plan * (gaps < HEADROOM))
        is_scrap = solid.sums(solid.sizes * (gaps < 2 * self.proud) * solid.is_gentle) > 0.9 * solid.sums(solid.sizes)
        is_ground = is_scrap | ((lying >= min(BROAD, MINOR * self._area)) & (lying > 0.25 * solid.sums(plan)))
        is_ground |= self._is_among(solid.bounds, np.array([s.solid.bounds[s.label] for s in self._shells]), lying > 0)
        is_ground &= ~self._is_among(solid.bounds, rigid, is_ground)
        if not is_ground.any():
            return [shape]
        misfits = gaps[is_ground[solid.labels] & (plan > 0) & (gaps < HEADROOM)]  # it is often a different mesh
        kept, parts = self._cut(solid, is_ground, self.proud + 4 * float(np.median(misfits) if len(misfits) else 0))
        if shape.file is None:
            return _as_mesh(shape, np.concatenate([own[kept], parts]))
        return [replace(shape, faces=kept.nonzero()[0].astype(np.int32))] * bool(kept.any()) + _as_mesh(shape, parts)

    @staticmethod
    def _is_among(bounds: Floats, others: Floats, asked: Mask) -> Mask:
        from scipy.spatial import KDTree

        found = np.zeros(len(bounds), bool)
        if len(others) and asked.any():
            found[asked] = KDTree(others.reshape(-1, 6)).query(bounds[asked].reshape(-1, 6), p=np.inf)[0] < LEAST_PROUD
        return found


def _as_mesh(shape: Geometry, triangles: Floats) -> list[Geometry]:
    mesh = Geometry("mesh", shape.origin, colour=shape.colour, triangles=triangles, reflectivity=shape.reflectivity)
    return [mesh] if len(triangles) else []


def _drawn(shape: Geometry) -> Floats | None:
    """A visual's triangles, in the order in which they are drawn. None if it cannot be read."""
    if shape.file is None:
        return surface_of(shape)
    try:
        if shape.file.suffix.lower() == ".dae":  # whose parts depend on its materials
            return np.array(load_mesh(shape.file, shape.scale).triangles)
        vertices, faces = read_triangles(shape.file, shape.scale, file_version(shape.file))
    except DescriptionError:
        return None
    return vertices[faces]
