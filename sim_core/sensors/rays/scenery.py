"""A world's shapes, made ready for rays."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from sim_core.assembly.shapes import convex_pieces
from sim_core.assembly.transforms import as_fields, transform
from sim_core.assembly.world import Assembly
from sim_core.description import DescriptionError, data
from sim_core.description.data import Floats, Geometry, Triple
from sim_core.description.geometry.meshes import file_version, load_mesh
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.ground import Relief
from sim_core.rigid.model.shapes import BOX, CAPSULE, CONE, CYLINDER, ELLIPSOID, MESH, SPHERE
from sim_core.sensors.rays.bvh import build_bvh
from sim_core.sensors.rays.data import Facet, Item, Mesh, Pyramid
from sim_core.sensors.rays.ground import build_pyramid

Layer = Literal["collisions", "visuals"]

PLAIN = (0.62, 0.64, 0.68)
KINDS = {"sphere": SPHERE, "capsule": CAPSULE, "cylinder": CYLINDER, "box": BOX, "cone": CONE, "ellipsoid": ELLIPSOID}
FACETS_IN_LEAF = 3


class Bounded(NamedTuple):
    mesh: Mesh
    low: Floats
    high: Floats


_meshes: "WeakKeyDictionary[Geometry, list[Bounded]]" = WeakKeyDictionary()
_pyramids: "WeakKeyDictionary[Relief, Pyramid]" = WeakKeyDictionary()


def _build_mesh(triangles: Floats, *, is_solid: bool = False) -> Bounded:
    lows, highs = triangles.min(axis=1), triangles.max(axis=1)
    bvh, facets = build_bvh(lows, highs, FACETS_IN_LEAF), Table(Facet, len(triangles))
    first, second, third = triangles[bvh.order.array].transpose(1, 0, 2)
    facets.array["corner"], facets.array["first_side"], facets.array["second_side"] = (
        first,
        second - first,
        third - first,
    )
    return Bounded(Mesh(facets=facets, bvh=bvh, is_solid=is_solid), lows.min(axis=0), highs.max(axis=0))


@lru_cache(maxsize=256)
def _hull_mesh(packed_corners: bytes) -> Bounded:
    from scipy.spatial import ConvexHull

    hull = ConvexHull(np.frombuffer(packed_corners).reshape(-1, 3))
    triangles = hull.points[hull.simplices]
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    inward = np.einsum("ij,ij->i", normals, hull.equations[:, :3]) < 0.0
    triangles[inward] = triangles[inward, ::-1]
    return _build_mesh(triangles, is_solid=True)


@lru_cache(maxsize=64)
def _file_mesh(file: Path, scale: Triple, _version: tuple[int, int]) -> Bounded:
    return _build_mesh(np.array(load_mesh(file, scale).triangles))


def _meshes_of(shape: Geometry) -> list[Bounded]:
    if shape not in _meshes:
        if shape.triangles is not None:
            _meshes[shape] = [_build_mesh(shape.triangles)]
        elif shape.file is not None and shape.hull is None:
            _meshes[shape] = [_file_mesh(shape.file, shape.scale, file_version(shape.file))]
        else:
            _meshes[shape] = [_hull_mesh(np.asarray(piece.hull, float).tobytes()) for piece in convex_pieces(shape)]
    return _meshes[shape]


def _forms(shape: Geometry) -> list[dict[str, object]]:
    """The fields of an item, for each piece of a shape."""
    if shape.kind == "mesh":
        return [
            {"kind": MESH, "mesh": mesh, "centre": 0.5 * (low + high), "half_size": 0.5 * (high - low)}
            for mesh, low, high in _meshes_of(shape)
        ]
    radius, half_length = shape.radius, 0.0 if shape.kind == "sphere" else 0.5 * shape.length
    half_size = (radius, radius, half_length + radius * (shape.kind in ("sphere", "capsule")))
    if shape.kind in ("box", "ellipsoid"):
        half_size = Vec3(*shape.size) * 0.5
    return [{"kind": KINDS[shape.kind], "radius": radius, "half_length": half_length, "half_size": half_size}]


def _pieces(holder: data.Link | data.Object, layer: Layer) -> list[tuple[Geometry, dict[str, object]]]:
    """What has no visual that can be read is seen by its collision shapes, as in the viewer."""
    pieces = []
    for shape in holder.visuals if layer == "visuals" else ():
        try:
            pieces += [(shape, form) for form in _forms(shape)]
        except DescriptionError as error:
            logging.getLogger("grouser").warning("Sensors do not see a visual of %r: %s", holder.name, error)
    return pieces or [(shape, form) for shape in holder.collisions for form in _forms(shape)]


def _holders(parts: Assembly) -> Iterator[tuple[int, int, data.Link | data.Object]]:
    """Every link and object, with its owner's number and its mount."""
    for owner, robot in enumerate(parts.world.robots):
        yield from ((owner, parts.robots[robot.name].links[link.name], link) for link in robot.links)
    for owner, thing in enumerate(parts.world.objects, len(parts.robots)):
        yield owner, parts.objects[thing.name], thing


class Scenery:
    """For each item, the lists hold its link or object and the shape that it is a piece of."""

    def __init__(self, parts: Assembly, layer: Layer) -> None:
        self.holders: list[data.Link | data.Object] = []
        self.shapes: list[Geometry] = []
        items = []
        for owner, number, holder in _holders(parts):
            mount = parts.model.mounts[number]
            seat = transform(np.transpose(mount.rotation), mount.position)
            for shape, form in _pieces(holder, layer):
                colour = next((each.colour[:3] for each in (shape, *holder.visuals) if each.colour), PLAIN)
                placement = as_fields(seat @ shape.origin)
                items.append(Item(body=mount.body, mount=number, owner=owner, colour=colour, **placement, **form))
                self.holders.append(holder)
                self.shapes.append(shape)
        self.items, ground = Table.of(Item, items), parts.model.ground
        if ground.relief not in _pyramids:
            _pyramids[ground.relief] = build_pyramid(ground)
        self.pyramid = _pyramids[ground.relief]
