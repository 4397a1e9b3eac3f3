"""Arithmetic on a grid of heights, whose squares are each two triangles, split from [r, c] to [r + 1, c + 1]."""

import numpy as np

from ..data import Floats, Terrain
from ..errors import DescriptionError

Size = tuple[float, float]

MOST_SIDE = 4097
MOST_POINTS = MOST_SIDE**2
MOST_UNKNOWNS = 40_000  # that one direct solve fills
SWEEPS = 12  # of smoothing, after larger gaps are filled from a grid half as fine
BAND = 64  # rows worked on at a time, to save memory


def check_pixels(columns: int, rows: int, least: int = 2) -> None:
    if min(columns, rows) < least or columns * rows > MOST_POINTS:
        raise DescriptionError(
            f"it has {columns} x {rows} pixels; use from {least} x {least} to {MOST_SIDE} x {MOST_SIDE}"
        )


def edges(terrain: Terrain) -> str:
    """Where the ground ends, as a message says it."""
    return " and ".join(
        f"{axis} = {f'{middle:g} ' if middle else ''}+-{side / 2:g}"
        for axis, middle, side in zip("xy", terrain.centre, terrain.size, strict=True)
    )


def grid_lines(shape: tuple[int, ...], size: Size) -> tuple[Floats, Floats]:
    """The x of each column and the y of each row."""
    return np.linspace(-size[0] / 2, size[0] / 2, shape[1]), np.linspace(-size[1] / 2, size[1] / 2, shape[0])


def height_at(heights: Floats, size: Size, x: Floats, y: Floats) -> Floats:
    """Beyond the edge, the nearest height on it."""
    rows, columns = (count - 1 for count in heights.shape)
    u, v = np.clip(x / size[0] + 0.5, 0, 1) * columns, np.clip(y / size[1] + 0.5, 0, 1) * rows
    column, row = np.minimum(u.astype(int), columns - 1), np.minimum(v.astype(int), rows - 1)
    u, v = u - column, v - row
    between = np.where(u >= v, heights[row, column + 1], heights[row + 1, column])
    most, least = np.maximum(u, v), np.minimum(u, v)
    return heights[row, column] * (1 - most) + between * (most - least) + heights[row + 1, column + 1] * least


def resample(heights: Floats, size: Size, shape: tuple[int, int]) -> Floats:
    x, y = grid_lines(shape, size)
    finer = np.empty(shape)
    for start in range(0, len(y), BAND):
        finer[start : start + BAND] = height_at(heights, size, x, y[start : start + BAND, None])
    return finer


def steepest(heights: Floats, x: Floats, y: Floats) -> float:
    """The tangent of the steepest triangle's slope."""
    along_x, along_y = (np.diff(heights, axis=1) / (x[1] - x[0])) ** 2, (np.diff(heights, axis=0) / (y[1] - y[0])) ** 2
    return float(np.sqrt(max((along_x[:-1] + along_y[:, 1:]).max(), (along_x[1:] + along_y[:, :-1]).max())))


def fill_gaps(heights: Floats) -> None:
    """Stretches a membrane over the NaNs: each becomes the mean of its four neighbours (Laplace's equation)."""
    gaps = np.isnan(heights)
    if np.count_nonzero(gaps) <= MOST_UNKNOWNS:
        _solve_gaps(heights, np.flatnonzero(gaps))
        return
    coarse = _halve(heights)
    fill_gaps(coarse)
    np.copyto(heights, coarse.repeat(2, axis=0).repeat(2, axis=1)[: len(gaps), : gaps.shape[1]], where=gaps)
    for start in SWEEPS * list(range(0, len(heights), BAND)):
        band = np.s_[start : start + BAND]
        if gaps[band].any():
            rows = np.arange(start - 1, start + len(gaps[band]) + 1)
            wide = np.pad(heights.take(rows, axis=0, mode="clip"), ((0, 0), (1, 1)), mode="edge")
            sums = wide[:-2] + wide[1:-1] + wide[2:]
            np.copyto(heights[band], (sums[:, :-2] + sums[:, 1:-1] + sums[:, 2:]) / 9, where=gaps[band])


def _halve(heights: Floats) -> Floats:
    """The mean of what is known in each block of 2 x 2."""
    even = np.pad(heights, [(0, count % 2) for count in heights.shape], mode="edge")
    blocks = even.reshape(len(even) // 2, 2, -1, 2)
    known = ~np.isnan(blocks)
    with np.errstate(invalid="ignore"):
        return np.asarray(blocks.sum(axis=(1, 3), where=known) / known.sum(axis=(1, 3)))


def _solve_gaps(heights: Floats, gaps: np.ndarray) -> None:
    from scipy.sparse import csc_matrix, identity
    from scipy.sparse.linalg import spsolve

    if not len(gaps):
        return
    row, column = np.unravel_index(gaps, heights.shape)
    # Clipping makes a point on the edge its own neighbour, so that the membrane is free there.
    around = np.ravel_multi_index(
        ([row - 1, row + 1, row, row], [column, column, column - 1, column + 1]), heights.shape, mode="clip"
    )
    values = heights.flat[around]
    side, own = np.nonzero(np.isnan(values))
    coupled = csc_matrix((np.ones(len(own)), (own, np.searchsorted(gaps, around[side, own]))), shape=2 * gaps.shape)
    heights[row, column] = spsolve(4 * identity(len(gaps), format="csc") - coupled, np.nansum(values, axis=0))
