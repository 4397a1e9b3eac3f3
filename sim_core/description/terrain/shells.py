"""The connected pieces of static shapes, and the parts of them on which soil could lie."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..data import Floats, Geometry, Object
from ..geometry.floors import Floor, Grid, Indices, in_world, least, most, vector_areas

Mask = NDArray[np.bool_]

GENTLE = math.cos(math.radians(55.0))  # the least z of soil's normal; the engine takes steeper ground for rock
WELD = 1e-6  # of a mesh's size: corners so near are one
SURVEY_SIDE = 97  # nodes, of the grid on which a shell is compared with others
FACETS = 8  # a built surface faces no more ways than this
BROAD = 25.0  # m^2 in plan; anything smaller that stands on other ground is a rock or a fitting
VAST = 100.0  # m^2
MINOR = 0.1  # of the largest of its kind, by area
HEADROOM = 0.5  # m


def corner_numbers(triangles: Floats) -> Indices:
    """(n, 3): the same number for corners at the same place."""
    points = triangles.reshape(-1, 3) - least(triangles).min(axis=0)
    x, y, z = (points / (WELD * points.max() or 1.0)).round().astype(np.int64).T
    return np.unique(x << 40 | y << 20 | z, return_inverse=True)[1].reshape(-1, 3)


def joined(corners: Indices) -> Indices:
    """For each triangle, the number of the piece that shared corners join it to."""
    from ..geometry.surfaces import components  # slow to import

    ends = corners[:, :2].ravel(), corners[:, 1:].ravel()
    return components(int(corners.max()) + 1, *ends)[corners[:, 0]]


def is_faceted(areas: Floats) -> bool:
    """Whether triangles with these vector areas lie in a few planes, as those of a roof or a floor do."""
    x, y, _ = (areas / np.linalg.norm(areas, axis=1, keepdims=True) * 200).round().astype(np.intp).T + 200
    shares = np.sort(np.bincount(x * 401 + y, areas[:, 2]))
    return bool(shares[-FACETS:].sum() > 0.95 * shares.sum())


class Solid:
    """A shape of a static object, as triangles in the world, with the area and the bounds of each of its shells."""

    def __init__(self, thing: Object, shape: Geometry, own_triangles: Floats, name: str = "") -> None:
        self.thing, self.shape, self.name = thing, shape, name
        self.triangles = in_world(own_triangles, shape, thing)
        self.corners, self.areas = corner_numbers(self.triangles), vector_areas(self.triangles)
        self.labels = joined(self.corners)
        count, plan = self.labels.max() + 1, self.areas[:, 2]
        # Many programs draw both sides of a sheet, so one that faces down is seldom noticed.
        self.is_inverted = self.sums(plan.clip(min=0)) < MINOR * self.sums(-plan.clip(max=0))
        self.areas[self.is_inverted[self.labels]] *= -1
        self.sizes = np.linalg.norm(self.areas, axis=1)
        self.is_gentle: Mask = self.areas[:, 2] > GENTLE * self.sizes
        self.plans = self.sums(self.areas[:, 2] * self.is_gentle)
        self.bounds = np.tile(np.array([np.inf, -np.inf])[:, None], (count, 1, 3))  # (shells, low and high, 3)
        for axis in range(3):
            np.minimum.at(self.bounds[:, 0, axis], self.labels, least(self.triangles[..., axis]))
            np.maximum.at(self.bounds[:, 1, axis], self.labels, most(self.triangles[..., axis]))

    def sums(self, values: Floats | Mask) -> Floats:
        """Over each shell."""
        return np.asarray(np.bincount(self.labels, values), float)


@dataclass(frozen=True, eq=False)
class Shell:
    solid: Solid
    label: int

    @cached_property
    def faces(self) -> Indices:
        return np.flatnonzero(self.solid.labels == self.label)

    @cached_property
    def upward(self) -> Indices:
        return self.faces[self.solid.areas[self.faces, 2] > 0]

    @cached_property
    def gentle(self) -> Indices:
        return self.faces[self.solid.is_gentle[self.faces]]

    @cached_property
    def floor(self) -> Floor:
        return Floor(self.solid.triangles[self.upward])

    @property
    def area(self) -> float:
        """In plan, of what is gentle enough for soil."""
        return float(self.solid.plans[self.label])

    @property
    def bottom(self) -> float:
        return float(self.solid.bounds[self.label, 0, 2])

    @property
    def is_sheet(self) -> bool:
        """It has no underside."""
        return bool(-self.solid.areas[self.faces, 2].clip(max=0).sum() < MINOR * self.area)

    @property
    def is_walled(self) -> bool:
        steep = np.abs(self.solid.areas[self.faces, 2]) <= GENTLE * self.solid.sizes[self.faces]
        return bool(self.solid.sizes[self.faces[steep]].sum() > 0.5 * self.area)

    @cached_property
    def is_faceted(self) -> bool:
        return is_faceted(self.solid.areas[self.gentle])

    @cached_property
    def grid(self) -> Grid:
        return Grid(self.floor.low[:2], self.floor.high[:2], (SURVEY_SIDE, SURVEY_SIDE))

    @cached_property
    def survey(self) -> Floats:
        """Its floor's heights on its grid."""
        return self.floor.heights(self.grid)

    @cached_property
    def level(self) -> float:
        """Its floor's median height."""
        known = self.survey[np.isfinite(self.survey)]
        return float(np.median(known)) if len(known) else self.bottom

    def soft_faces(self) -> Indices:
        """Its gentle faces, but for the patches that steep ones cut off and that are the tops of rocks or buildings."""
        faces, solid = self.gentle, self.solid
        patches = joined(solid.corners[faces])
        plan, middles = solid.areas[faces, 2], solid.triangles[faces].mean(axis=1)
        areas = np.bincount(patches, plan)
        if np.count_nonzero(areas) == 1:
            return faces
        slack = HEADROOM + self.grid.steps.max()
        overhead = np.bincount(patches, plan * (middles[:, 2] > self.grid.nearest(self.survey, middles) + slack))
        areas[overhead > 0.5 * areas] = 0.0
        main = Floor(solid.triangles[faces[patches == areas.argmax()]])
        is_soft = areas >= min(MINOR * areas.max(), VAST)
        for patch in np.flatnonzero(is_soft):
            own = faces[patches == patch]
            top = Floor(solid.triangles[own])
            is_enclosed = (top.low > main.low).all() and (top.high[:2] < main.high[:2]).all()
            is_soft[patch] = not (is_enclosed and is_faceted(solid.areas[own]))
        return faces[is_soft[patches]]
