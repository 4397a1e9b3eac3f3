"""Triangles for the ground: coarse blocks with holes, and the soil tiles that fill the holes."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim_core.description import data
from sim_core.description.data import Floats

Heights = Callable[[Floats, Floats], Floats]

BLOCKS = 8  # along each side; a new hole costs one block
MOST_SQUARES = 1024  # along each side; a finer heightmap is drawn thinned
RUT_DEPTH = 0.002  # m; soil pressed further than this is drawn darker
COINCIDENT = 1e-6  # m


class Mesh(NamedTuple):
    vertices: Floats  # (n, 3) in the world frame
    faces: NDArray[np.int64]  # (m, 3) rows of `vertices`, anticlockwise from above


class Grid(NamedTuple):
    """Lines that divide a rectangle of ground, each in rising order."""

    x: Floats
    y: Floats

    def overlaps(self, other: "Grid") -> bool:
        return all(min(a[-1], b[-1]) - max(a[0], b[0]) > COINCIDENT for a, b in zip(self, other, strict=True))


def ground_lines(terrain: data.Terrain) -> Grid:
    """The heightmap's own lines, so that the ground drawn is the ground felt, with enough of them to make blocks."""
    rows, columns = (count - 1 for count in terrain.heights.shape)
    splits = math.ceil(BLOCKS / min(rows, columns))
    x, y = (
        np.linspace(-side / 2, side / 2, min(squares * splits, MOST_SQUARES) + 1)
        for side, squares in zip(terrain.size, (columns, rows), strict=True)
    )
    return Grid(x, y)


def split_into_blocks(grid: Grid) -> list[Grid]:
    def split(lines: Floats) -> list[Floats]:
        return [lines[run[0] : run[-1] + 2] for run in np.array_split(np.arange(len(lines) - 1), BLOCKS)]

    return [Grid(x, y) for y in split(grid.y) for x in split(grid.x)]


def tile_lines(terrain: data.Terrain, x: float, y: float, size: float) -> Grid:
    """One line for each soil cell of a tile, cut off at the terrain's edge."""
    steps = np.linspace(0.0, size, round(size / terrain.cell) + 1)
    half_x, half_y = terrain.size[0] / 2, terrain.size[1] / 2
    return Grid(np.unique(np.clip(x + steps, -half_x, half_x)), np.unique(np.clip(y + steps, -half_y, half_y)))


def drape(grid: Grid, heights: Heights) -> Mesh:
    """Two triangles for each square, row by row, split along the same diagonal as the physics splits them."""
    x, y = (part.ravel() for part in np.meshgrid(*grid))
    columns = len(grid.x)
    corners = np.arange(len(x)).reshape(-1, columns)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([[0, 1, columns + 1], [0, columns + 1, columns]])
    return Mesh(np.column_stack([x, y, heights(x, y)]), faces.reshape(-1, 3))


def drape_around(block: Grid, holes: Sequence[Grid], heights: Heights) -> Mesh:
    """A block without the rectangles of `holes`. Ruts lie below the undisturbed surface, which would hide them."""

    def with_edges(lines: Floats, spans: list[Floats]) -> Floats:
        edges = np.clip([span[end] for span in spans for end in (0, -1)], lines[0], lines[-1])
        merged = np.union1d(lines, edges)
        return merged[np.diff(merged, prepend=-np.inf) > COINCIDENT]

    grid = Grid(with_edges(block.x, [hole.x for hole in holes]), with_edges(block.y, [hole.y for hole in holes]))
    middle_x, middle_y = ((lines[1:] + lines[:-1]) / 2 for lines in grid)
    kept = np.ones((len(middle_y), len(middle_x)), dtype=bool)
    for hole in holes:
        rows, columns = np.searchsorted(middle_y, hole.y[[0, -1]]), np.searchsorted(middle_x, hole.x[[0, -1]])
        kept[slice(*rows), slice(*columns)] = False
    vertices, faces = drape(grid, heights)
    return Mesh(vertices, faces[np.repeat(kept.ravel(), 2)])


def split_ruts(tile: Mesh, undisturbed: Heights) -> tuple[Mesh, Mesh]:
    """A tile's untouched part and its pressed part."""
    x, y, z = tile.vertices.T
    pressed = (undisturbed(x, y) - z)[tile.faces].mean(axis=1) > RUT_DEPTH
    return Mesh(tile.vertices, tile.faces[~pressed]), Mesh(tile.vertices, tile.faces[pressed])


def plinth(grid: Grid, heights: Heights, bottom: float) -> Mesh:
    """Sides and a floor. They mark the world's edge, and keep the sky from showing through hairline seams."""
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
    return Mesh(np.vstack([rim, foot, [0.0, 0.0, bottom]]), np.vstack(faces))


def grid_segments(grid: Grid, heights: Heights) -> Floats:
    """(n, 2, 3) ends of lines on the ground, a power of ten metres apart, that show scale and motion."""
    spacing = 10.0 ** math.ceil(math.log10(max(grid.x[-1], grid.y[-1]) / 50))
    spacing = max(spacing, 1.0)
    marks_x, marks_y = (spacing * np.arange(-(lines[-1] // spacing), lines[-1] // spacing + 1) for lines in grid)
    segments = []
    for x, y in (np.meshgrid(grid.x, marks_y), np.meshgrid(marks_x, grid.y, indexing="ij")):
        points = np.stack([x, y, heights(x, y)], axis=-1)
        segments.append(np.stack([points[:, :-1], points[:, 1:]], axis=2).reshape(-1, 2, 3))
    return np.vstack(segments)
