"""Chooses the plane or heightmap that becomes the terrain, and makes rigid shapes of the others."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...data import Floats, Geometry, Terrain
from ...errors import DescriptionError, MissingAssetError, NotFoundError, prefixed
from ...files.images import is_grey, open_image
from ...geometry.grids import Size, check_pixels, grid_lines
from ...geometry.meshes import collision_mesh
from ...geometry.spatial import transform, triple
from ...terrain.keys import SIDES, TerrainKeys, is_named
from ...terrain.rasters import is_raster, read_raster
from .links import Collision, Link, Sheet
from .models import Body
from .nodes import Node, Report
from .shapes import report_surface, slab

ENDLESS = 1000.0  # m, the side of the ground that stands for a plane
LEAST_SIDE = 50.0  # m, of a plane under soil or landforms, whose cost grows with their area
MARGIN = 10.0  # m of ground beyond the farthest model
SLAB_THICKNESS = 10.0  # m
LEAST_UPRIGHT = math.cos(math.radians(80))  # of a plane's normal, for it to be ground
ALIGNED = 1e-5  # of a rotation's entries from whole numbers; it lets 1.5708 pass for a quarter turn
MOST_RIGID_SIDE = 513  # pixels of a heightmap that becomes a mesh


class Placed(NamedTuple):
    link: Link
    sheet: Sheet
    pose: Floats  # of the sheet, in the world

    @property
    def normal(self) -> Floats:
        return self.pose[:3, :3] @ self.sheet.shape.direction("normal")

    @property
    def quarter_turns(self) -> int | None:
        """About z, or None if it is tilted or askew."""
        rotation = self.pose[:3, :3]
        if np.abs(rotation - rotation.round()).max() > ALIGNED or rotation[2, 2] < 0.5:
            return None
        return round(math.atan2(rotation[1, 0], rotation[0, 0]) / (math.pi / 2))

    def take(self, report: Report) -> None:
        self.link.sheets = [sheet for sheet in self.link.sheets if sheet is not self.sheet]
        if self.sheet.shape.tag == "plane":
            self.link.drawn_planes = []
        report_surface(self.sheet.collision, self.sheet.material, report, self.link.owner)


def collision_name(link: Link, collision: Node) -> str:
    return f"{link.owner}::{collision.element.get('name', '').strip()}"


def ground_names(bodies: Sequence[Body]) -> list[str]:
    """All that the key `ground` may list."""
    whole = [
        collision_name(link, node).split("::")
        for body in bodies
        if body.anchored
        for link in body.links
        for node in link.node.all("collision")
    ]
    names = ("::".join(parts[:end]) for parts in whole for end in range(1, len(parts) + 1))
    return sorted(dict.fromkeys(names), key=lambda name: name.count("::"))


def gives_ground(keys: TerrainKeys | None) -> bool:
    """Whether the keys replace the SDF world's."""
    return bool(keys and (keys.heightmap or keys.ground_model == "dem"))


def take_ground(
    bodies: Sequence[Body], keys: TerrainKeys | None, named: Collection[str], report: Report
) -> Terrain | None:
    """Takes the ground out of its link. None if there is none, or if the keys give one of their own."""
    sheets = [
        Placed(link, sheet, body.pose @ link.pose @ sheet.origin)
        for body in bodies
        for link in body.links
        for sheet in link.sheets
    ]
    sheets = [each for each in sheets if is_named(collision_name(each.link, each.sheet.collision), named)] or sheets
    planes = [each for each in sheets if each.sheet.shape.tag == "plane" and each.normal[2] > LEAST_UPRIGHT]
    plane = max(planes, key=lambda each: (round(each.normal[2], 9), each.pose[2, 3]), default=None)
    relief = next(
        (each for each in sheets if each.sheet.shape.tag == "heightmap" and each.quarter_turns is not None), None
    )
    if relief and plane and plane.normal[2] < 1 - 1e-9:
        plane = None
    for each in filter(None, (relief, plane)):
        each.take(report)
    if gives_ground(keys):
        for each in filter(None, (relief, plane)):
            report.add("ignored", f"its <{each.sheet.shape.tag}>, since `terrain` gives the ground", each.link.owner)
        return None
    size = (keys.size[0], keys.size[1]) if keys and keys.size else None
    if relief:
        terrain = heightmap_ground(relief, size, report)
        return surrounded(terrain, plane) if plane else terrain
    return plane_ground(plane, size or plane_size(plane, bodies, keys, report)) if plane else None


def plane_size(plane: Placed, bodies: Sequence[Body], keys: TerrainKeys | None, report: Report) -> Size:
    plain = keys is None or (keys.ground_model == "rigid" and not (keys.dunes or keys.craters or keys.rocks))
    reach = np.abs([(body.pose @ link.pose)[:2, 3] for body in bodies for link in body.links]).max(axis=0)
    least = np.maximum(2 * (reach + MARGIN), ENDLESS if plain else LEAST_SIDE)
    length, width = np.clip(plane.sheet.shape.amounts("size", 1, 1), least, SIDES[1]).tolist()
    text = f"its endless plane ends at {length:g} x {width:g} m; a world's `terrain.size` changes that"
    report.add("assumed", text, plane.link.owner)
    return length, width


def plane_ground(plane: Placed, size: Size) -> Terrain:
    (x, y), normal = np.meshgrid(*grid_lines((2, 2), size)), plane.normal
    heights = (normal @ plane.pose[:3, 3] - normal[0] * x - normal[1] * y) / normal[2]
    return Terrain(size, heights.round(12) + 0.0, plane.sheet.material)


def heightmap_ground(relief: Placed, size: Size | None, report: Report) -> Terrain:
    heights, own_size = read_heightmap(relief.sheet.shape, report, relief.link.owner)
    x, y, z = triple(relief.pose[:3] @ [*relief.sheet.shape.numbers("pos", 0, 0, 0), 1.0])
    turns = relief.quarter_turns or 0
    heights = np.ascontiguousarray(np.rot90(heights, -turns)) + z
    size = size or ((own_size[1], own_size[0]) if turns % 2 else own_size)
    return Terrain(size, heights, relief.sheet.material, centre=(x, y))


def surrounded(terrain: Terrain, plane: Placed) -> Terrain:
    """A level plane fills a heightmap's hollows, and goes on around it as four rigid boxes."""
    level, into_link = plane.pose[2, 3], plane.sheet.origin @ np.linalg.inv(plane.pose)
    (length, width), reach = terrain.size, ENDLESS / 2
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        middle = np.add(terrain.centre, (x * (length + reach) / 2, y * (width + reach) / 2))
        sides = (reach, width + 2 * reach) if x else (length, reach)
        origin = into_link @ transform([*middle, level - SLAB_THICKNESS / 2], (0, 0, 0))
        box = Geometry("box", origin, size=(*sides, SLAB_THICKNESS))
        plane.link.collisions.append(Collision(plane.sheet.shape, box, plane.sheet.material))
    return replace(terrain, heights=np.maximum(terrain.heights, level))


def sheets_to_shapes(body: Body, report: Report) -> None:
    """Turns the planes and heightmaps that are not the ground into ordinary shapes."""
    for link in body.links:
        for sheet in link.sheets:
            if sheet.shape.tag == "plane":
                shape = slab(sheet.shape, sheet.origin, [ENDLESS, ENDLESS], SLAB_THICKNESS)
                if not link.drawn_planes:
                    link.drawn_planes.append(slab(sheet.shape, sheet.origin, sheet.shape.amounts("size", 1, 1), 0.0))
            else:
                link.visuals.append(shape := heightmap_mesh(sheet, link.owner, report))
            report.add("assumed", f"its <{sheet.shape.tag}> is a rigid shape, and not the terrain", link.owner)
            link.collisions.append(Collision(sheet.collision, shape, sheet.material))
        link.sheets = []


def heightmap_mesh(sheet: Sheet, owner: str, report: Report) -> Geometry:
    from .mesh_files import cached_stl  # slow to import

    heights, size = read_heightmap(sheet.shape, report, owner)
    if heights.size > MOST_RIGID_SIDE**2:
        raise sheet.shape.error(
            f"only a world's first level heightmap, turned by whole quarter turns, is its terrain. Any other is a "
            f"mesh of at most {MOST_RIGID_SIDE} x {MOST_RIGID_SIDE} heights, and this has {heights.shape[1]} x "
            f"{heights.shape[0]}."
        )
    points = np.stack([*np.meshgrid(*grid_lines(heights.shape, size)), heights], axis=-1)
    points += sheet.shape.numbers("pos", 0, 0, 0)
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    triangles = np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
    return collision_mesh(cached_stl(triangles, "heightmap"), (1.0, 1.0, 1.0), sheet.origin)


def read_heightmap(node: Node, report: Report, owner: str) -> tuple[Floats, Size]:
    """Heights with rows along +y, before <pos> and any pose are applied, and the size that they span.

    They are scaled as gz-common's ImageHeightmap and Dem scale them.
    """
    report.unread(node, "uri", "size", "pos")
    size = node.amounts("size", 1, 1, 1) if node.text("size") else None
    remarks: list[str] = []
    try:
        file = node.locate()
    except NotFoundError as error:
        raise node.error(f"<heightmap>: {error}", MissingAssetError) from None
    with prefixed(f"{file} cannot be used as a heightmap", node.error):
        if is_raster(file):
            heights, (length, width) = read_dem(file, size, remarks)
        else:
            length, width, height = size or (1.0, 1.0, 1.0)
            heights = first_channel(file)
            heights *= height / (heights.max() or 1.0)
    if not SIDES[0] <= min(length, width) <= max(length, width) <= SIDES[1]:
        raise node.error(f"it covers {length:g} x {width:g} m; give a <size> from {SIDES[0]:g} to {SIDES[1]:g} m")
    for remark in remarks:
        report.add("assumed", f"{file.name}: {remark}", owner)
    return np.ascontiguousarray(heights[::-1]), (length, width)


def first_channel(file: Path) -> Floats:
    with open_image(file, least_side=2) as image:
        return np.array(image if is_grey(image.mode) else image.convert("RGBA").getchannel(0), dtype=np.float64)


def read_dem(file: Path, size: list[float] | None, remarks: list[str]) -> tuple[Floats, Size]:
    """The lowest point keeps its elevation, and the highest is the third of `size` above it."""
    heights, span = read_raster(file, remarks, needs_size=not size, needs_unit=False) or (first_channel(file), None)
    if not (known := np.isfinite(heights)).any():
        raise DescriptionError("every pixel is NaN or marked as having no data")
    lowest = heights[known].min()
    if not known.all():
        remarks.append(f"its {np.count_nonzero(~known):,} pixels with no data are as low as its lowest")
    relief = np.where(known, heights - lowest, 0.0)
    if not size:
        if span is None:
            raise DescriptionError("it has no scale of its own; give a <size>")
        return lowest + relief, span
    if (side := max(relief.shape)) != min(relief.shape):
        check_pixels(side, side)
        remarks.append("it is made square with low ground to the east or south, as in Gazebo")
        relief = np.pad(relief, [(0, side - count) for count in relief.shape])
    return lowest + relief * (size[2] / (relief.max() or 1.0)), (size[0], size[1])
