"""A world's bed of grains: the whole ground, or a patch in it; and the floor and kerbs that line its pit."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..data import Geometry, Material, Note, Object, Terrain
from ..errors import Place
from ..geometry.spatial import transform, triple
from .grains import GrainKeys, build_grains, check_grains, rounded
from .keys import TerrainKeys

USUAL_BED = (2.0, 1.0)  # m
RELIEF_KEYS = ("heightmap", "dunes", "craters")
LINING = 0.05  # m, the thickness of the floor and the kerbs
LINING_COLOUR = (0.35, 0.33, 0.31, 1.0)
SURFACE = {"reflectivity", "radar_reflectivity"}  # the keys of a surface that a bed takes


def whole_bed(keys: TerrainKeys, seed: int, gravity: float, place: Place, notes: list[Note]) -> Terrain:
    grain_keys, slope = keys.grains or GrainKeys(), math.radians(keys.slope_deg)
    for key in (*RELIEF_KEYS, "rocks"):
        if getattr(keys, key):
            raise (place / key).error(
                "cannot go with `model: dem`, whose bed is poured and struck off flat. Remove it, or choose another "
                "model. `slope_deg` tilts a bed, and `objects` can lie in it."
            )
    patch = "is for a patch in rigid, bekker or rft ground. With `model: dem` the bed is all of the ground"
    if any(grain_keys.position):
        raise (place / "grains" / "position").error(f"{patch}; remove it, or choose another model")
    if keys.size and grain_keys.size not in (None, keys.size):
        raise (place / "grains" / "size").error(f"{patch}, and has `terrain.size`; keep one")
    if not (keys.size or grain_keys.size):
        notes.append(Note("assumed", f"terrain.size: {USUAL_BED[0]:g} x {USUAL_BED[1]:g} m of grains"))
    for key in TerrainKeys.model_fields:
        if key in keys.model_fields_set - {"model", "size", "slope_deg", "grains", *SURFACE}:
            notes.append(Note("ignored", f"terrain.{key}: the model is dem, which is set by `terrain.grains`"))
    grains = build_grains(grain_keys, keys.size or grain_keys.size or USUAL_BED, seed, place / "grains")
    check_grains(grains, gravity, place / "grains", (place / "grains" if grain_keys.size else place) / "size")
    length, width = grains.size
    heights = np.array([(-0.5, 0.5)] * 2) * length * math.sin(slope) + 0.0
    size, material = (length * math.cos(slope), width), Material(grains.friction, **keys.model_dump(include=SURFACE))
    return Terrain(size, heights, material, model="dem", grains=replace(grains, slope=slope))


def with_patch(
    terrain: Terrain, keys: TerrainKeys, seed: int, gravity: float, place: Place, notes: list[Note]
) -> Terrain:
    grain_keys, slope, here = keys.grains, math.radians(keys.slope_deg), place / "grains"
    if grain_keys is None:
        return terrain
    if grain_keys.size is None:
        if "position" in grain_keys.model_fields_set:
            raise (here / "size").error("is required for a patch of grains, such as [2, 1]")
        notes.append(Note("ignored", f"terrain.grains: the model is {terrain.model}; give them a `size` for a patch"))
        return terrain
    for key in RELIEF_KEYS:
        if getattr(keys, key):
            raise here.error(f"a patch of grains needs ground that is a plane, level or sloping; remove `{key}`")
    (x, y), grains = grain_keys.position, build_grains(grain_keys, grain_keys.size, seed, here)
    needed = (2 * abs(x) + grains.size[0] * math.cos(slope), 2 * abs(y) + grains.size[1])
    if needed[0] > terrain.size[0] + 1e-9 or needed[1] > terrain.size[1] + 1e-9:
        least = ", ".join(rounded(max(sides), up=True) for sides in zip(needed, terrain.size, strict=True))
        raise (here / "size").error(
            f"{grains.size[0]:g} x {grains.size[1]:g} m at [{x:g}, {y:g}] reaches past the edge of the ground. "
            f"Move or shrink the patch, or make `terrain.size` [{least}]. The unit is m."
        )
    check_grains(grains, gravity, here, here / "size")
    return replace(terrain, grains=replace(grains, position=(x, y), height=x * math.tan(slope), slope=slope))


def line_pit(terrain: Terrain, taken: Collection[str] = ()) -> list[Object]:
    """What a body meets once it has dug through the grains. The names give way to those that are taken."""
    if (bed := terrain.grains) is None:
        return []
    (length, width), depth = bed.size, bed.depth
    boxes = {"floor": ((0.0, 0.0, -depth - LINING / 2), (length, width, LINING))}
    if terrain.model == "rigid":
        x, y = (length + LINING) / 2, (width + LINING) / 2
        end, side = (LINING, width + 2 * LINING, depth), (length, LINING, depth)
        boxes |= {"west": ((-x, 0.0, -depth / 2), end), "east": ((x, 0.0, -depth / 2), end)}
        boxes |= {"south": ((0.0, -y, -depth / 2), side), "north": ((0.0, y, -depth / 2), side)}
    frame, lining = transform((*bed.position, bed.height), (0.0, -bed.slope, 0.0)), []
    for part, (middle, size) in boxes.items():
        name = f"pit_{part}"
        while name in taken:
            name += "_"
        shape = Geometry("box", np.eye(4), size=size, colour=LINING_COLOUR)
        material = Material(friction=bed.friction) if part == "floor" else terrain.material
        position = triple(frame[:3] @ (*middle, 1.0))
        lining.append(Object(name, (shape,), None, position, frame[:3, :3].copy(), material, lines_pit=True))
    return lining
