"""Measures a wheel from its triangles, by the outlines of slices across its axle, which is the z axis."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..data import Floats, Grousers

SLICES = 24
RAYS = 1440  # round each slice
STEP = 2 * np.pi / RAYS
DIRECTIONS = np.exp(1j * (STEP * (np.arange(RAYS) + 0.5) - np.pi))  # points of a slice are complex numbers

# As shares of the radius:
HUB = 0.6  # what lies within this may stand out sideways
LEVEL = 0.01  # how far the rim may rise and fall across the wheel
SMOOTH = 0.005  # the deepest hollow in an outline that has no grousers
FACETS = 0.96  # the least that a smooth outline reaches: a polygon of 12 sides has 0.966
TALLEST = 0.5  # grouser; anything with more is a paddle or a propeller
# As shares of the slices:
LEVEL_SLICES = 0.8  # the rest may be chamfers, grooves or flanges
ALIKE_SLICES = 0.6  # the rest may be where the arms of a chevron part or overlap

THICKEST = 0.6  # grouser, over its pitch; anything with more is a grooved tyre, or has rollers


class NotAWheelError(ValueError):
    """The message says why not."""


class WheelShape(NamedTuple):
    radius: float  # of the rim
    width: float
    middle: float  # along the axle
    grousers: Grousers | None


class Slice(NamedTuple):
    radius: float
    blades: int
    height: float


def measure_wheel(triangles: Floats) -> WheelShape:
    """From (n, 3, 3) triangles, which need not be closed, joined or wound one way."""
    radii, along = np.hypot(triangles[..., 0], triangles[..., 1]), triangles[..., 2]
    outer = radii > HUB * radii.max()
    least, most = along[outer].min(), along[outer].max()
    width = most - least
    if width < 1e-4 or along.min() < least - width or along.max() > most + width:
        raise NotAWheelError("it has no rim, or reaches far to the side of it")

    triangles = triangles[outer.any(axis=1)]
    outlines = [outline(*cut(triangles, z)) for z in least + width * (np.arange(SLICES) + 0.5) / SLICES]
    slices, reasons = [], Counter[str]()
    for reach in outlines:
        try:
            slices.append(measure_slice(reach))
        except NotAWheelError as error:
            reasons[str(error)] += 1
    if len(slices) < LEVEL_SLICES * SLICES:
        raise NotAWheelError(reasons.most_common(1)[0][0])

    radius = float(np.median([part.radius for part in slices]))
    level = [part for part in slices if abs(part.radius - radius) <= LEVEL * radius]
    if len(level) < LEVEL_SLICES * SLICES:
        raise NotAWheelError("it is crowned, tapered or stepped")
    count, alike = Counter(part.blades for part in level).most_common(1)[0]
    height = float(np.median([part.height for part in level if part.blades == count]))
    if alike < ALIKE_SLICES * SLICES or radii.max() > (1 + 2 * LEVEL) * radius + 1.5 * height:
        raise NotAWheelError("its tread changes from one side to the other")
    grousers = Grousers(count, round(height, 6)) if count else None
    return WheelShape(round(radius, 6), round(float(width), 6), float(least + most) / 2, grousers)


def cut(triangles: Floats, z: float) -> tuple[np.ndarray, np.ndarray]:
    """The two ends of each segment in which a plane meets the triangles."""
    above = triangles[..., 2] > z
    crossing = above != np.roll(above, -1, axis=1)
    faces, corners = np.nonzero(crossing)  # two sides of each triangle that is cut
    start, end = triangles[faces, corners], triangles[faces, (corners + 1) % 3]
    points = start + (end - start) * ((z - start[:, 2]) / (end[:, 2] - start[:, 2]))[:, None]
    flat = points[:, 0] + 1j * points[:, 1]
    return flat[0::2], flat[1::2]


def outline(starts: np.ndarray, ends: np.ndarray) -> Floats:
    """How far the segments reach along each ray. Their ends count for the nearest ray, so no blade is too thin."""
    reach = np.zeros(RAYS)
    for points in (starts, ends):
        np.maximum.at(reach, ((np.angle(points) + np.pi) / STEP).astype(int) % RAYS, np.abs(points))

    sweep = np.angle(ends * starts.conj()) / STEP
    lowest = (np.angle(starts) + np.pi) / STEP - 0.5 + np.minimum(sweep, 0)
    first = np.ceil(lowest).astype(int)
    counts = np.ceil(lowest + np.abs(sweep)).astype(int) - first
    segments = np.repeat(np.arange(len(starts)), counts)
    rays = (np.arange(len(segments)) + (first + counts - counts.cumsum())[segments]) % RAYS
    start, end = starts[segments], ends[segments]
    # t direction = start + s (end - start), crossed with (end - start)
    across = (DIRECTIONS[rays].conj() * (end - start)).imag
    distance = np.divide((start.conj() * end).imag, across, out=np.zeros(len(rays)), where=across != 0)
    np.maximum.at(reach, rays, np.minimum(distance, np.maximum(np.abs(start), np.abs(end))))
    return reach


def measure_slice(reach: Floats) -> Slice:
    from scipy.spatial import ConvexHull

    floor, top = reach.min(), reach.max()
    if top >= (1 + TALLEST) * floor:
        raise NotAWheelError("it has no closed rim, or its blades are over half as tall as the rim's radius")
    # The corners of a coarse polygon stand out as grousers do, but leave no hollow between them.
    points = reach * DIRECTIONS
    corners = points[ConvexHull(np.column_stack([points.real, points.imag])).vertices]
    if (outline(corners, np.roll(corners, 1)) - reach).max() > SMOOTH * top:
        return measure_blades(reach)
    if floor < FACETS * top or reach.reshape(8, -1).max(axis=1).min() < (1 - LEVEL) * top:
        raise NotAWheelError("it is not round about the joint's axis")
    return Slice(float(top), 0, 0.0)


def measure_blades(reach: Floats) -> Slice:
    reach = np.roll(reach, -reach.argmin())  # so that no blade lies across the ends
    rise = (reach - reach.min()) / np.ptp(reach)
    radius = float(np.median(reach[rise < 0.25]))
    starts, ends = np.flatnonzero(np.diff(rise > 0.5, append=False)).reshape(-1, 2).T + 1
    heights = np.maximum.reduceat(reach, starts) - radius
    pitches = np.diff((starts + ends) / 2, append=(starts[0] + ends[0]) / 2 + RAYS) * len(starts) / RAYS
    if len(starts) < 3 or np.abs(pitches - 1).max() > 0.25 or heights.min() < 0.8 * heights.max():
        raise NotAWheelError("what stands on its rim is not three or more equal blades, evenly spaced")
    if (ends - starts).sum() > THICKEST * RAYS:
        raise NotAWheelError("its lugs cover most of the rim")
    return Slice(radius, len(starts), float(heights.mean()))
