"""Triangles for the ground: blocks with holes, and the soil tiles that fill the holes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim_core.description import data
from sim_core.description.data import Floats

Heights = Callable[[Floats, Floats], Floats]

MOST_SQUARES = 1024  # along each side of the plinth
COINCIDENT = 1e-6  # m, or squares of the heightmap
ENDLESS = 1000.0  # m, the side of a plane that stands for one with no end
UNSEEN = 2e-4  # m
STRIPE_WIDTH = 0.012  # m, of the grid's lines


class Mesh(NamedTuple):
    vertices: Floats  # (n, 3) in the world frame
    faces: NDArray[np.int64]  # (m, 3) rows of `vertices`, anticlockwise from above

    def part(self, chosen: NDArray[np.bool_]) -> "Mesh":
        """Some of the faces, with only the vertices that they use."""
        faces, used = self.faces[chosen], np.zeros(len(self.vertices), dtype=bool)
        used[faces] = True
        return Mesh(self.vertices[used], (np.cumsum(used) - 1)[faces])


class Grid(NamedTuple):
    """Lines that divide a rectangle of ground, each in rising order."""

    x: Floats
    y: Floats


def joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    faces = [mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]
    return Mesh(np.concatenate([mesh.vertices for mesh in meshes]), np.concatenate(faces))


def is_endless(terrain: data.Terrain) -> bool:
    return terrain.heights.shape == (2, 2) and min(terrain.size) >= ENDLESS


def relief_lines(terrain: data.Terrain) -> Grid:
    """The heightmap's own lines. A grid that has them all draws the very ground that is felt."""
    (width, length), (rows, columns) = terrain.size, terrain.heights.shape
    if is_endless(terrain):  # the depth of two huge triangles is too coarse for the grid to show on them
        rows = columns = 31
    x, y = terrain.centre
    return Grid(x + np.linspace(-width / 2, width / 2, columns), y + np.linspace(-length / 2, length / 2, rows))


def between(lines: Floats, least: float, most: float) -> Floats:
    return lines[np.searchsorted(lines, least + COINCIDENT) : np.searchsorted(lines, most - COINCIDENT)]


def thinned(lines: Floats, most: int) -> Floats:
    """With the first and the last."""
    return lines if len(lines) <= most else lines[np.linspace(0, len(lines) - 1, most).round().astype(int)]


def merged(least: float, most: float, *inner: Floats) -> Floats:
    lines = np.sort(np.concatenate([[least, most], *(between(np.sort(part), least, most) for part in inner)]))
    return lines[np.diff(lines, prepend=-np.inf) > COINCIDENT]


def tile_lines(cell: float, relief: Grid, x: float, y: float, size: float) -> Grid:
    """Through the centres of a tile's cells, between which the soil is blended, and cut off at the terrain's edge."""
    centres = cell * (np.arange(round(size / cell)) + 0.5)

    def lines(start: float, creases: Floats) -> Floats:
        end = min(start + size, creases[-1])
        return merged(start, end, start + centres, thinned(between(creases, start, end), len(centres)))

    return Grid(lines(x, relief.x), lines(y, relief.y))


def _creases(terrain: data.Terrain, grid: Grid) -> tuple[NDArray[np.bool_], Floats]:
    """Which rectangles the diagonal of a heightmap square crosses, and (those, 2, 2) where it enters and leaves."""
    (width, length), (rows, columns) = terrain.size, terrain.heights.shape
    square = np.array([width / (columns - 1), length / (rows - 1)])
    least, most = (terrain.centre + np.array([width, length]) * side for side in (-0.5, 0.5))
    u, v = (grid.x[None, :] - least[0]) / square[0], (grid.y[:, None] - least[1]) / square[1]
    column, row = ((u[:, :-1] + u[:, 1:]) / 2).astype(int), ((v[:-1] + v[1:]) / 2).astype(int)
    west, east, south, north = u[:, :-1] - column, u[:, 1:] - column, v[:-1] - row, v[1:] - row
    enters, leaves = np.maximum(west, south), np.minimum(east, north)
    in_one_square = (np.minimum(west, south) > -COINCIDENT) & (np.maximum(east, north) < 1 + COINCIDENT)
    heights = terrain.heights
    twist = heights[row, column] + heights[row + 1, column + 1] - heights[row, column + 1] - heights[row + 1, column]
    askew = np.maximum(np.abs(west - south), np.abs(east - north))
    crossed = in_one_square & (leaves > enters) & (np.abs(twist) * askew > UNSEEN)
    corners = np.column_stack([part[crossed] for part in np.broadcast_arrays(column, row)])
    shares = np.column_stack([enters[crossed], leaves[crossed]])
    return crossed, np.clip((corners[:, None, :] + shares[:, :, None]) * square + least, least, most)


def drape(terrain: data.Terrain, grid: Grid, heights: Heights, holes: Floats | None = None) -> Mesh:
    """Triangles over a grid, folded where the physics folds the ground.

    `holes` are (n, 4) rectangles to leave out, as west, east, south and north, whose sides must be in the grid.
    """
    middle_x, middle_y = ((lines[1:] + lines[:-1]) / 2 for lines in grid)
    kept = np.ones((len(middle_y), len(middle_x)), dtype=bool)
    for hole in () if holes is None else holes:
        kept[slice(*np.searchsorted(middle_y, hole[2:])), slice(*np.searchsorted(middle_x, hole[:2]))] = False
    points = np.stack(np.meshgrid(*grid), axis=-1).reshape(-1, 2)
    columns = len(grid.x)
    corners = np.arange(len(points)).reshape(-1, columns)[:-1, :-1, None] + [0, 1, columns + 1, columns]
    crossed, ends = _creases(terrain, grid)
    # Corners 0 to 3 go anticlockwise from the south-west. The crease runs from 4 to 5.
    plain = corners[kept & ~crossed][:, [0, 1, 2, 0, 2, 3]]
    folded = np.hstack([corners[crossed], len(points) + np.arange(2 * len(ends)).reshape(-1, 2)])[kept[crossed]]
    points = np.vstack([points, ends.reshape(-1, 2)])
    fans = folded[:, [4, 0, 1, 4, 1, 5, 5, 1, 2, 5, 2, 3, 5, 3, 4, 4, 3, 0]].reshape(-1, 3)
    first, second = points[fans[:, 1]] - points[fans[:, 0]], points[fans[:, 2]] - points[fans[:, 0]]
    fans = fans[first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0] > COINCIDENT**2]
    return Mesh(np.column_stack([points, heights(*points.T)]), np.vstack([plain.reshape(-1, 3), fans]))


def plinth(grid: Grid, heights: Heights, bottom: float) -> Mesh:
    """Sides and a floor. They mark the world's edge, and keep the sky from showing through seams."""
    x, y = np.meshgrid(*grid, copy=False)
    x, y = (np.concatenate([part[0, :-1], part[:-1, -1], part[-1, :0:-1], part[:0:-1, 0]]) for part in (x, y))
    rim, foot = np.column_stack([x, y, heights(x, y)]), np.column_stack([x, y, np.full_like(x, bottom)])
    count = len(rim)
    this, following = np.arange(count), np.roll(np.arange(count), -1)
    faces = [
        np.column_stack([this, this + count, following]),
        np.column_stack([following, this + count, following + count]),
        np.column_stack([following + count, this + count, np.full(count, 2 * count)]),
    ]
    return Mesh(np.vstack([rim, foot, foot.mean(axis=0)]), np.vstack(faces))


def skirt(grid: Grid, heights: Heights, bottom: float) -> Mesh:
    """A plinth's sides alone. They close the gap between a thinned block and a finer neighbour."""
    vertices, faces = plinth(grid, heights, bottom)
    return Mesh(vertices[:-1], faces[: 2 * len(faces) // 3])


def grid_stripes(grid: Grid, heights: Heights, holes: Floats) -> Mesh:
    """Lines on the ground, a metre apart, that show scale and motion. `holes` are as for `drape`.

    They are triangles, since viser's lines vanish if an end is behind the camera. Each is cut at every crossing,
    since the depth of a longer sliver is too coarse to keep it above the ground.
    """
    marks_x, marks_y = (np.arange(np.ceil(lines[0]), np.floor(lines[-1]) + 1) for lines in grid)
    grid = Grid(
        merged(*grid.x[[0, -1]], grid.x, marks_x, holes[:, :2].ravel()),
        merged(*grid.y[[0, -1]], grid.y, marks_y, holes[:, 2:].ravel()),
    )
    stripes, half = [], STRIPE_WIDTH / 2
    for lines, left in (
        (np.meshgrid(grid.x, marks_y), (0, half)),
        (np.meshgrid(marks_x, grid.y, indexing="ij"), (-half, 0)),
    ):
        middles = np.stack(lines, axis=-1)
        points = np.clip([middles - left, middles + left], (grid.x[0], grid.y[0]), (grid.x[-1], grid.y[-1]))
        (right_side, left_side), points = np.arange(points.size // 2).reshape(points.shape[:3]), points.reshape(-1, 2)
        corners = np.stack([right_side[:, :-1], right_side[:, 1:], left_side[:, 1:], left_side[:, :-1]], axis=-1)
        centres = (middles[:, :-1, None] + middles[:, 1:, None]) / 2
        kept = ~((centres > holes[:, ::2]) & (centres < holes[:, 1::2])).all(axis=-1).any(axis=-1)
        faces = corners[kept][:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        stripes.append(Mesh(np.column_stack([points, heights(*points.T)]), faces))
    return joined(stripes)
