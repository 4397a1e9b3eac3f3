"""Places scenery as it was at one step, and casts rays at it for Python."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.assembly.world import Assembly
from sim_core.description.data import Floats
from sim_core.host.threads import spread
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Mat3, Vec3, absolute, compose
from sim_core.rigid.model.ground import NO_GROUND, Ground
from sim_core.rigid.model.shapes import Box
from sim_core.rigid.model.workspace import Kinematics
from sim_core.sensors.rays.bvh import build_bvh
from sim_core.sensors.rays.data import Cells, Placed, Scene
from sim_core.sensors.rays.scenery import Layer, Scenery
from sim_core.sensors.rays.tracing import Found, trace_all
from sim_core.terrain.data import Ruts

_NO_GROUND, _NO_GRAINS = Ground(kind=NO_GROUND), Cells()


@stage
def _place_items(scene: Scene, boxes: Table[Box]) -> None:
    for index in range(len(boxes)):
        item, placed = scene.items[index], scene.placed[index]
        body = scene.kinematics.bodies[item.body]
        placed.position = body.position + body.rotation @ item.position
        placed.rotation = axes = compose(body.rotation, item.rotation)
        middle = placed.position + axes @ item.centre
        reach = Mat3(absolute(axes.x), absolute(axes.y), absolute(axes.z)) @ item.half_size
        boxes[index].low, boxes[index].high = middle - reach, middle + reach


@stage
def _last_change(ruts: Ruts, step: int) -> int:
    """The serial number of the last change of the soil up to a step, as far back as they are remembered."""
    last = ruts.change_count
    first = max(last - len(ruts.changes), 0)
    while first < last:
        middle = (first + last + 1) // 2
        change = ruts.changes[middle & len(ruts.changes) - 1]
        first, last = (middle, last) if change.serial == middle and change.step <= step else (first, middle - 1)
    return first


def scenery_of(parts: Assembly, layer: Layer) -> Scenery:
    return parts.derived(Scenery, layer)


def build_scene(
    parts: Assembly, scenery: Scenery, kinematics: Kinematics, step: int, grains: Cells | None, only: int | None = None
) -> Scene:
    """With `only`, it holds that robot and nothing else."""
    ruts, count = parts.ruts, len(scenery.items)
    scene = Scene(items=scenery.items, placed=Table(Placed, count), kinematics=kinematics, pyramid=scenery.pyramid)
    boxes = Table(Box, count)
    _place_items(scene, boxes)
    chosen = np.arange(count) if only is None else np.flatnonzero(scenery.items.array["owner"] == only)
    scene.bvh = build_bvh(boxes.array["low"][chosen], boxes.array["high"][chosen], 1)
    scene.bvh.order = Table.of(int, chosen[scene.bvh.order.array] if len(chosen) else [])
    scene.ground, scene.grains = (
        (parts.model.ground, grains or _NO_GRAINS) if only is None else (_NO_GROUND, _NO_GRAINS)
    )
    scene.directory, scene.cells, scene.changes = ruts.directory, ruts.cells, ruts.changes
    scene.serial, scene.heaps = _last_change(ruts, step), ruts.highest
    return scene


@dataclass(frozen=True, eq=False)
class Hits:
    distances: Floats  # m, (rays,); infinite where nothing is hit
    normals: Floats  # (rays, 3), in the world frame and against the ray
    owners: NDArray[np.int64]  # (rays,), into `names`
    names: list[str | None]  # the robots and objects, then "grains", "terrain" and None


def cast_rays(
    parts: Assembly, scene: Scene, origins: ArrayLike, directions: ArrayLike, limit: float, threads: int | None
) -> Hits:
    starts, ways = (Table.of(Vec3, np.reshape(given, (-1, 3))) for given in (origins, directions))
    if len(starts) not in (1, len(ways)):
        raise ValueError(f"there are {len(starts)} origins for {len(ways)} directions; give one, or one for each")
    found = Table(Found, len(ways))
    spread(partial(trace_all, scene, starts, ways, limit, found), len(ways), threads=threads)
    names = [*parts.robots, *parts.objects, "grains", "terrain", None]
    return Hits(found.array["distance"], found.array["normal"], found.array["owner"], names)
