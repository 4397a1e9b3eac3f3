"""A static mesh's triangles, each with its neighbours' directions, under a hierarchy."""

from typing import Any

import numpy as np

from sim_core.description.data import Floats
from sim_core.jit.structs import Table
from sim_core.rigid.collision.hierarchy import build_hierarchy
from sim_core.rigid.model.shapes import Box, Hierarchy, Node, Triangle


def allocate_hierarchy(items: int) -> Hierarchy:
    return Hierarchy(
        boxes=Table(Box, items), order=Table.of(int, range(items)), nodes=Table(Node, max(2 * items - 1, 0))
    )


def _beyond_edges(triangles: Floats) -> Floats:
    """(n, 3, 3): the way into the one other triangle that shares each edge, at right angles to the edge."""
    starts, ends, apexes = (np.roll(triangles, -shift, axis=1).reshape(-1, 3) for shift in range(3))
    along = (ends - starts) / np.linalg.norm(ends - starts, axis=1, keepdims=True)
    inward = apexes - starts - along * np.einsum("ij,ij->i", apexes - starts, along)[:, None]
    inward /= np.linalg.norm(inward, axis=1, keepdims=True)
    corners = np.unique(starts.round(9), axis=0, return_inverse=True)[1].reshape(-1, 3).astype(np.int64)
    first, second = corners.ravel(), np.roll(corners, -1, axis=1).ravel()
    edges = np.minimum(first, second) * corners.size + np.maximum(first, second)
    order = np.argsort(edges, kind="stable")
    _, place, sharers = np.unique(edges[order], return_index=True, return_counts=True)
    one, other = order[place[sharers == 2]], order[place[sharers == 2] + 1]
    beyond = np.zeros_like(inward)
    beyond[one], beyond[other] = inward[other], inward[one]
    return beyond.reshape(triangles.shape)


def mesh_fields(triangles: Floats) -> dict[str, Any]:
    """The fields of a shape for these triangles, which are in the world frame."""
    table, hierarchy = Table(Triangle, len(triangles)), allocate_hierarchy(len(triangles))
    table.array["corners"], table.array["beyond"] = triangles, _beyond_edges(triangles)
    hierarchy.boxes.array["low"], hierarchy.boxes.array["high"] = triangles.min(axis=1), triangles.max(axis=1)
    build_hierarchy(hierarchy)
    return {"triangles": table, "hierarchy": hierarchy, "half_size": 0.5 * np.ptp(triangles.reshape(-1, 3), axis=0)}
