"""Writes the heightmaps and the rock mesh of the shipped worlds: `python worlds/make_terrain.py [FOLDER]`.

A heightmap keeps only the shape. Its size and height are set in the world file.
"""

import sys
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

Floats = NDArray[np.float64]

PIXELS = 257
SIDE = 48.0  # m
X, Y = np.meshgrid(np.linspace(-SIDE / 2, SIDE / 2, PIXELS), np.linspace(SIDE / 2, -SIDE / 2, PIXELS))  # north is up

LARGE_CRATERS = [(8.0, 6.5, 4.0), (-9.0, -8.0, 5.5), (6.0, -5.0, 2.2), (-6.5, 9.0, 2.8), (17.0, -12.0, 4.5)]  # x, y, r


def undulation(random: np.random.Generator, length: float) -> Floats:
    """Smooth noise of unit standard deviation, whose features are a few times `length` [m] across."""
    noise = gaussian_filter(random.standard_normal(X.shape), length * (PIXELS - 1) / SIDE, mode="wrap")
    return noise / noise.std()


def dunes(random: np.random.Generator) -> Floats:
    """Winding ridges across the wind, steeper on the lee side, with the origin in a trough."""
    wander = undulation(random, 5.0)
    phase = 2 * np.pi * (0.9 * X + 0.44 * Y) / 17.0 + 0.55 * (wander - wander[PIXELS // 2, PIXELS // 2])
    ridges = 0.5 - 0.5 * np.cos(phase + 0.35 * (np.cos(phase) - 1))
    return ridges * (1.0 + 0.18 * undulation(random, 4.0)) + 0.12 * undulation(random, 5.0)


def crater(x: float, y: float, radius: float) -> Floats:
    """A worn bowl with a raised rim."""
    distance = np.hypot(X - x, Y - y) / radius
    return radius * (0.045 * np.exp(-(((distance - 1) / 0.3) ** 2)) - 0.15 * np.exp(-((distance / 0.68) ** 3)))


def lunar(random: np.random.Generator) -> Floats:
    """A rolling plain with craters, none of them at the origin."""
    small = np.column_stack([random.uniform(-SIDE / 2, SIDE / 2, (70, 2)), 0.6 + random.exponential(0.4, 70)])
    craters = LARGE_CRATERS + [(x, y, radius) for x, y, radius in small if np.hypot(x, y) > 2.0 + radius]
    plain = 0.22 * undulation(random, 4.5) + 0.008 * undulation(random, 0.5)
    return plain + np.sum([crater(*place) for place in craters], axis=0)


def rock(random: np.random.Generator) -> trimesh.Trimesh:
    """A convex boulder about 1 m across, so that it collides exactly as it looks."""
    corners = trimesh.creation.icosphere(subdivisions=1).vertices + random.normal(0.0, 0.13, (42, 3))
    return trimesh.convex.convex_hull(corners * [0.5, 0.4, 0.33])


def write_heightmap(path: Path, heights: Floats) -> None:
    imageio.imwrite(path, np.round(65535 * (heights - heights.min()) / np.ptp(heights)).astype(np.uint16))


def main(folder: Path) -> None:
    write_heightmap(folder / "dunes.png", dunes(np.random.default_rng(3)))
    write_heightmap(folder / "lunar.png", lunar(np.random.default_rng(11)))
    rock(np.random.default_rng(5)).export(folder / "rock.stl")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
