"""Sets robots and objects down on the ground."""

from collections.abc import Sequence

import numpy as np

from sim_core.assembly.shapes import corners_of
from sim_core.assembly.transforms import transform
from sim_core.description.data import Floats, Geometry
from sim_core.terrain.view import Terrain

Placed = tuple[Geometry, Floats]  # a shape and its transform

_BLEND = np.linspace(0.0, 1.0, 9)[:, None, None]


def _farthest_point(geometry: Geometry, direction: Floats) -> Floats:
    """On an ellipsoid, or on a cone's rim."""
    if geometry.kind == "ellipsoid":
        half = 0.5 * np.array(geometry.size)
        return half * half * direction / np.linalg.norm(half * direction)
    angle = np.arctan2(direction[1], direction[0])
    return np.array([geometry.radius * np.cos(angle), geometry.radius * np.sin(angle), -0.5 * geometry.length])


def _surface_points(geometry: Geometry, pose: Floats, down: Floats) -> Floats:
    """Points spread over a shape, among them its farthest along `down`."""
    if geometry.kind in ("cone", "ellipsoid"):
        corners = corners_of(geometry)
        starts = ends = _farthest_point(geometry, down @ pose[:3, :3])[None]
    elif geometry.kind in ("box", "mesh"):
        corners = corners_of(geometry)
        lowest = corners[np.argsort(corners @ (pose[:3, :3].T @ -down))[:8]]
        starts, ends = np.repeat(lowest, len(lowest), axis=0), np.tile(lowest, (len(lowest), 1))
    else:
        fan = np.stack(np.meshgrid(*2 * [np.linspace(-1.0, 1.0, 11)], [0.0]), axis=-1).reshape(-1, 3)
        outward = (down + fan) @ pose[:3, :3]
        if geometry.kind == "cylinder":
            outward[:, 2] = 0.0
        corners = geometry.radius * outward / np.maximum(np.linalg.norm(outward, axis=1, keepdims=True), 1e-12)
        half = np.array([0.0, 0.0, 0.0 if geometry.kind == "sphere" else 0.5 * geometry.length])
        starts, ends = corners - half, corners + half
        corners = starts
    points = np.vstack([corners, (starts + _BLEND * (ends - starts)).reshape(-1, 3)])
    return points @ pose[:3, :3].T + pose[:3, 3]


def _sample(shapes: Sequence[Placed], pose: Floats, down: Floats, terrain: Terrain) -> tuple[Floats, Floats]:
    """Surface points that are over the terrain, and the ground's height under each."""
    points = np.vstack([pose[None, :3, 3]] if not shapes else [_surface_points(g, pose @ at, down) for g, at in shapes])
    heights = np.asarray(terrain.height(points[:, 0], points[:, 1]))
    return points[np.isfinite(heights)], heights[np.isfinite(heights)]


def starting_pose(
    position: Sequence[float], rotation: Floats, shapes: Sequence[Placed], terrain: Terrain | None, *, free: bool
) -> Floats:
    """Three numbers are taken as given. With two, the lowest shape just touches the ground.

    A free body with no roll or pitch of its own is also tilted to lie along the ground, keeping its heading.
    """
    pose = transform(rotation, [*position, 0.0][:3])
    if len(position) == 3 or terrain is None:
        return pose
    points, heights = _sample(shapes, pose, np.array([0.0, 0.0, -1.0]), terrain)
    if len(points) == 0:
        return pose
    level = points[:, :2] - points[:, :2].mean(axis=0)
    slope = np.linalg.lstsq(level, heights - heights.mean(), rcond=1e-9)[0]
    up = np.append(-slope, 1.0) / np.sqrt(1.0 + slope @ slope)
    if free and rotation[2, 2] > 1.0 - 1e-12:
        ahead = np.append(rotation[:2, 0], slope @ rotation[:2, 0])
        ahead /= np.linalg.norm(ahead)
        pose[:3, :3] = np.column_stack([ahead, np.cross(up, ahead), up])
    points, heights = _sample(shapes, pose, -up, terrain)
    pose[2, 3] = max(heights - points[:, 2], default=0.0)
    return pose
