"""Triangle surfaces: their cleaning, and how far they are from convex."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import ConvexHull, KDTree

from ..data import Floats

Indices = NDArray[np.int64]

WELD = 1e-7  # of a mesh's size, which is about the precision of an STL file


@dataclass(frozen=True, eq=False)
class Surface:
    vertices: Floats  # (n, 3)
    faces: Indices  # (m, 3)

    @property
    def size(self) -> float:
        """The longest side of its bounding box."""
        return float(np.ptp(self.vertices, axis=0).max())

    @cached_property
    def triangles(self) -> Floats:
        return self.vertices[self.faces]

    @cached_property
    def areas(self) -> Floats:
        return trimesh.triangles.area(self.triangles)

    @cached_property
    def edges(self) -> tuple[Indices, NDArray[np.bool_]]:
        """For each of the three sides of each face: the number of its edge, and whether it runs along it forwards."""
        start, end = self.faces.ravel(), np.roll(self.faces, -1, axis=1).ravel()
        keys = np.minimum(start, end) * len(self.vertices) + np.maximum(start, end)
        return np.unique(keys, return_inverse=True)[1], start < end

    @property
    def open_faces(self) -> NDArray[np.bool_]:
        """Those beside an edge that is not run along as often in one direction as in the other."""
        numbers, forwards = self.edges
        return (np.bincount(numbers, 2.0 * forwards - 1)[numbers] != 0).reshape(-1, 3).any(axis=1)

    @property
    def neighbours(self) -> tuple[Indices, Indices, NDArray[np.bool_]]:
        """The two faces of each edge that has just two, and whether their windings agree."""
        numbers, forwards = self.edges
        sides = np.flatnonzero(np.bincount(numbers)[numbers] == 2)
        first, second = sides[np.argsort(numbers[sides], kind="stable")].reshape(-1, 2).T
        return first // 3, second // 3, forwards[first] != forwards[second]

    def shells(self) -> Indices:
        """For each face, the number of the connected piece that it belongs to."""
        first, second, _ = self.neighbours
        return components(len(self.faces), first, second)

    def keeping(self, faces: NDArray[np.bool_] | Indices) -> "Surface":
        used, renumbered = np.unique(self.faces[faces].ravel(), return_inverse=True)
        return Surface(self.vertices[used], renumbered.reshape(-1, 3))

    def flipping(self, faces: NDArray[np.bool_]) -> "Surface":
        return (
            Surface(self.vertices, np.where(faces[:, None], self.faces[:, ::-1], self.faces)) if faces.any() else self
        )


def components(count: int, first: Indices, second: Indices) -> Indices:
    ends = (first.astype(np.int32), second.astype(np.int32))  # scipy 1.11 misreads wider indices
    graph = coo_array((np.ones(len(first)), ends), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def welded(surface: Surface) -> Surface:
    """With coincident vertices merged, and no face that repeats a vertex or, winding included, another face."""
    cells = np.round((surface.vertices - surface.vertices.min(axis=0)) / (WELD * surface.size)).astype(np.int64)
    kept, merged = trimesh.grouping.unique_rows(cells, keep_order=True)
    faces = merged[surface.faces].astype(np.int64)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    lowest_first = np.take_along_axis(faces, (faces.argmin(axis=1)[:, None] + np.arange(3)) % 3, axis=1)
    return Surface(surface.vertices[kept], faces).keeping(np.sort(trimesh.grouping.unique_rows(lowest_first)[0]))


def one_sided(surface: Surface) -> Surface:
    """Of a face that is given with both windings, the first."""
    return surface.keeping(np.sort(trimesh.grouping.unique_rows(np.sort(surface.faces, axis=1))[0]))


def without_slivers(surface: Surface) -> Surface:
    longest = np.linalg.norm(surface.triangles - np.roll(surface.triangles, 1, axis=1), axis=2).max(axis=1)
    return surface.keeping(2 * surface.areas > longest * WELD * surface.size)


def oriented(surface: Surface) -> Surface:
    """Each connected piece wound one way: outwards if it is closed, otherwise as most of its area was."""
    # Each face is two nodes of a graph, itself and itself flipped, joined to those of its neighbours that agree with
    # them. A piece becomes two components, one for each winding; a one-sided piece becomes one, and stays as it is.
    count = len(surface.faces)
    first, second, agree = surface.neighbours
    labels = components(2 * count, np.r_[first, first + count], np.r_[second + count * ~agree, second + count * agree])
    own, flipped = labels[:count], labels[count:]
    support = np.bincount(own, surface.areas, 2 * count)
    surface = surface.flipping(
        (support[flipped] > support[own]) | ((support[flipped] == support[own]) & (flipped < own))
    )

    shells = surface.shells()
    volumes = np.bincount(shells, np.linalg.det(surface.triangles - surface.vertices.mean(axis=0)))
    closed = np.bincount(shells, surface.open_faces) == 0
    least, most = np.full((len(volumes), 3), np.inf), np.full((len(volumes), 3), -np.inf)
    np.minimum.at(least, shells, surface.triangles.min(axis=1))
    np.maximum.at(most, shells, surface.triangles.max(axis=1))
    # A closed piece that lies within the bounds of the largest, and is wound against it, is a cavity.
    largest = np.argmax(np.abs(volumes) * closed)
    within = (least > least[largest]).all(axis=1) & (most < most[largest]).all(axis=1)
    cavities = within & (volumes * volumes[largest] < 0)
    return surface.flipping((closed & ((volumes < 0) != cavities))[shells])


def is_convex(surface: Surface, corners: Floats, tolerance: float) -> bool:
    """Whether it covers the hull of the corners, and lies nowhere more than `tolerance` [m] inside it."""
    hull = ConvexHull(corners)
    if surface.areas.sum() < hull.area * (1 - 1e-3) or (surface.open_faces.any() and gap(surface, corners) > tolerance):
        return False
    points = np.vstack([surface.vertices, surface.triangles.mean(axis=1)])
    normals, offsets = hull.equations[:, :3], hull.equations[:, 3]
    blocks = np.array_split(points, 1 + len(points) // 2048)
    return all((block @ normals.T + offsets).max(axis=1).min() >= -tolerance for block in blocks)


def gap(surface: Surface, corners: Floats) -> float:
    """The greatest distance [m] from the hull of the corners to the surface, from samples of both.

    Unlike a ratio of volumes it needs no closed surface, and overlooks whatever is hidden inside.
    """
    probes, _ = sample(Surface(corners, ConvexHull(corners).simplices), 2000)
    points, faces = sample(surface, 20_000)
    nearby = faces[KDTree(points).query(probes, k=8)[1]]
    repeated = np.repeat(probes, nearby.shape[1], axis=0)
    closest = trimesh.triangles.closest_point(surface.triangles[nearby.ravel()], repeated)
    return float(np.linalg.norm(closest - repeated, axis=1).reshape(nearby.shape).min(axis=1).max())


def sample(surface: Surface, count: int) -> tuple[Floats, Indices]:
    """Points spread evenly, always the same ones, and the face of each."""
    random = np.random.default_rng(0)
    faces = random.choice(len(surface.faces), count, p=surface.areas / surface.areas.sum())
    return np.einsum("nk,nkd->nd", random.dirichlet(np.ones(3), count), surface.triangles[faces]), faces
