"""Triangles as seen from above: their heights on a grid, and the floors of static objects."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ..data import Floats, Geometry, Object, Terrain
from .grids import Size, height_at
from .interior import closed_surface
from .resting import Heights
from .transforms import transform

Indices = NDArray[np.intp]

ON_EDGE = 1e-6  # of a grid's square: a node so near a triangle is under it
UPRIGHT = 1e-3  # the z of the normal of a wall, which has no one height
MOST_NODES = 500_000  # worked on at a time, to save memory
LOCAL_SIDE = 129  # nodes, of the grid on which a floor is read under one body


class Grid(NamedTuple):
    """Nodes over a rectangle, laid as a terrain's heights are."""

    low: Floats  # x and y
    high: Floats
    shape: tuple[int, int]  # rows and columns

    @classmethod
    def of(cls, terrain: Terrain) -> "Grid":
        half, (rows, columns) = np.divide(terrain.size, 2), terrain.heights.shape
        return cls(terrain.centre - half, terrain.centre + half, (rows, columns))

    @property
    def size(self) -> Size:
        return float(self.high[0] - self.low[0]), float(self.high[1] - self.low[1])

    @property
    def steps(self) -> Floats:
        return (self.high - self.low) / (self.shape[1] - 1, self.shape[0] - 1)

    @property
    def nodes(self) -> tuple[Floats, Floats]:
        """The x of each column and the y of each row, shaped to broadcast."""
        x, y = (np.linspace(self.low[axis], self.high[axis], self.shape[1 - axis]) for axis in range(2))
        return x[None], y[:, None]

    def read(self, heights: Floats, x: Floats, y: Floats) -> Floats:
        """NaN beyond the edge."""
        (length, width), (x0, y0), slack = self.size, (self.low + self.high) / 2, ON_EDGE * self.steps.max()
        covered = (np.abs(x - x0) <= length / 2 + slack) & (np.abs(y - y0) <= width / 2 + slack)
        return np.where(covered, height_at(heights, self.size, x - x0, y - y0), np.nan)

    def nearest(self, values: Floats, points: Floats) -> Floats:
        column, row = ((points[:, :2] - self.low) / self.steps).round().astype(np.intp).T
        return values[row.clip(0, self.shape[0] - 1), column.clip(0, self.shape[1] - 1)]


def least(corners: Floats) -> Floats:
    """Of each triangle's three. numpy's own reduction is several times slower along so short an axis."""
    return np.asarray(np.minimum(np.minimum(corners[:, 0], corners[:, 1]), corners[:, 2]))


def most(corners: Floats) -> Floats:
    return np.asarray(np.maximum(np.maximum(corners[:, 0], corners[:, 1]), corners[:, 2]))


def vector_areas(triangles: Floats) -> Floats:
    """(n, 3): each along its normal. Its z is the area in plan, negative for one that faces down."""
    return 0.5 * np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def _runs(first: Floats, last: Floats, count: int) -> Iterator[tuple[Indices, Indices]]:
    """In batches, the whole numbers below `count` that lie in each interval, after the number of that interval."""
    starts = np.ceil(first - ON_EDGE).clip(0, count).astype(np.intp)
    lengths = np.maximum(np.floor(last + ON_EDGE).clip(-1, count - 1).astype(np.intp) + 1 - starts, 0)
    used = np.flatnonzero(lengths)
    totals = np.cumsum(lengths[used])
    for batch in np.split(used, np.flatnonzero(np.diff(totals // MOST_NODES)) + 1):
        before = np.cumsum(lengths[batch]) - lengths[batch]
        owners = np.repeat(batch, lengths[batch])
        yield owners, np.arange(len(owners)) + np.repeat(starts[batch] - before, lengths[batch])


def crossings(triangles: Floats, grid: Grid) -> Iterator[tuple[Indices, Indices, Floats]]:
    """In batches, wherever a node's upright line meets a triangle: the triangle, the node's flat index, and the z."""
    areas, (rows, columns), steps = vector_areas(triangles), grid.shape, grid.steps
    sloping = np.flatnonzero(np.abs(areas[:, 2]) > UPRIGHT * np.hypot(areas[:, 0], areas[:, 1]))
    u, v = ((triangles[sloping, :, axis] - grid.low[axis]) / steps[axis] for axis in range(2))
    per_column, per_row = (-areas[sloping, axis] / areas[sloping, 2] * steps[axis] for axis in range(2))
    at_origin = triangles[sloping, 0, 2] - per_column * u[:, 0] - per_row * v[:, 0]
    for face, row in _runs(least(v), most(v), rows):
        west, east, own_u, above = (
            np.full(len(row), np.inf),
            np.full(len(row), -np.inf),
            u[face],
            v[face] - row[:, None],
        )
        for side in range(3):
            start, end = above[:, side - 1], above[:, side]
            meets = (np.minimum(start, end) <= ON_EDGE) & (np.maximum(start, end) >= -ON_EDGE) & (start != end)
            share = (start / np.where(meets, start - end, 1.0)).clip(0, 1)
            where = np.where(meets, own_u[:, side - 1] + share * (own_u[:, side] - own_u[:, side - 1]), np.nan)
            west, east = np.fmin(west, where), np.fmax(east, where)
        for span, column in _runs(west, east, columns):
            own = face[span]
            heights = at_origin[own] + per_column[own] * column + per_row[own] * row[span]
            yield sloping[own], row[span] * columns + column, heights


def lowest(triangles: Floats, grid: Grid) -> Floats:
    """The height of the lowest triangle at each node; NaN where there is none."""
    heights = np.full(grid.shape, np.inf)
    for _, nodes, z in crossings(triangles, grid):
        np.minimum.at(heights.reshape(-1), nodes, z)
    heights[np.isinf(heights)] = np.nan
    return heights


class Floor:
    """Triangles in the world. Where they lie over each other, as a bridge does over its valley, the lowest counts."""

    def __init__(self, triangles: Floats) -> None:
        self.triangles = triangles
        self._lows, self._highs = least(triangles).T.copy(), most(triangles).T.copy()
        self.low, self.high = self._lows.min(axis=1), self._highs.max(axis=1)

    def heights(self, grid: Grid) -> Floats:
        if (self.low[:2] > grid.high).any() or (self.high[:2] < grid.low).any():
            return np.full(grid.shape, np.nan)
        (west, south, _), (east, north, _) = self._lows, self._highs
        near = (west <= grid.high[0]) & (east >= grid.low[0]) & (south <= grid.high[1]) & (north >= grid.low[1])
        return lowest(self.triangles if near.all() else self.triangles[near], grid)


def highest(floors: Iterable[Floor], grid: Grid, base: Heights | None) -> Floats:
    heights = base(*grid.nodes) if base else np.full(grid.shape, np.nan)
    for floor in floors:
        heights = np.fmax(heights, floor.heights(grid))
    return heights


def surface_of(shape: Geometry) -> Floats:
    """(n, 3, 3): the triangles of a box, a cylinder or a mesh that collides, in its own frame."""
    if shape.kind == "mesh":
        return closed_surface(shape)
    import trimesh  # slow to import

    if shape.kind == "box":
        return np.array(trimesh.creation.box(shape.size).triangles)
    return np.array(trimesh.creation.cylinder(shape.radius, shape.length, 64).triangles)


def in_world(triangles: Floats, shape: Geometry, thing: Object) -> Floats:
    pose = transform(thing.rotation, thing.position) @ shape.origin
    return (triangles.reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]).reshape(-1, 3, 3)


_floors: "WeakKeyDictionary[Object, list[Floor]]" = WeakKeyDictionary()  # so that a spawn need not place them again


def floors_of(things: Iterable[Object]) -> list[Floor]:
    """Of those that are the world's ground."""
    ground = [each for each in things if len(each.position) == 3 and any(shape.floors for shape in each.collisions)]
    for thing in ground:
        if thing not in _floors:
            _floors[thing] = [
                Floor(in_world(surface_of(shape)[faces], shape, thing))
                for shape in thing.collisions
                for faces in shape.floors
            ]
    return [floor for thing in ground for floor in _floors[thing]]


def with_floors(ground: Heights | None, floors: list[Floor]) -> Heights:
    """The higher of the two. It is meant for points that lie together, as under one body."""

    def heights(x: Floats, y: Floats) -> Floats:
        low, high = np.array([x.min(), y.min()]), np.array([x.max(), y.max()])
        grid = Grid(low - 1e-3, high + 1e-3, (LOCAL_SIDE, LOCAL_SIDE))
        own = grid.read(highest(floors, grid, None), x, y)
        return np.fmax(own, ground(x, y)) if ground else own

    return heights
