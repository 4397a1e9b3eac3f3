"""The geometry and surface of a <collision> or <visual>."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from transforms3d.axangles import axangle2mat

from ...data import Floats, Geometry, Material, Triple
from ...errors import DescriptionError, MissingAssetError, NotFoundError, suggest
from ...geometry.meshes import GLTF, Y_UP_TO_Z_UP, collision_mesh
from ...geometry.spatial import spokes, triple
from ...slip import slip_of
from ..gazebo.friction import MOST_FRICTION, is_curved, with_filter, with_torsion
from .nodes import Node, Report

# The sizes of each shape, with the specification's defaults.
SIZES: dict[str, dict[str, tuple[float, ...]]] = {
    "box": {"size": (1.0, 1.0, 1.0)},
    "ellipsoid": {"radii": (1.0, 1.0, 1.0)},
    "sphere": {"radius": (1.0,)},
    "cylinder": {"radius": (1.0,), "length": (1.0,)},
    "capsule": {"radius": (0.5,), "length": (1.0,)},
    "cone": {"radius": (1.0,), "length": (1.0,)},
}
SHAPES = (*SIZES, "mesh", "polyline", "plane", "heightmap", "empty")
SHEET = 1e-3  # m, the thickness with which a plane is drawn


def shape_node(holder: Node, report: Report, owner: str) -> Node | None:
    geometry = holder.find("geometry")
    shape = next(iter(geometry.all()), None) if geometry else None
    if shape and shape.tag not in SHAPES:
        if holder.tag == "collision":
            raise shape.error(f"<{shape.tag}> cannot collide. {suggest(shape.tag, SHAPES)}")
        report.add("ignored", f"a <visual> of <{shape.tag}>", owner)
        return None
    return shape if shape and shape.tag != "empty" else None


def read_shape(holder: Node, shape: Node, origin: Floats, report: Report, owner: str) -> Geometry | None:
    """Of any shape but a heightmap or a plane that collides. None: it is passed over."""
    if shape.tag == "plane":
        return slab(shape, origin, shape.amounts("size", 1, 1), SHEET, SHEET)
    if shape.tag in SIZES:
        return primitive(shape, origin, report, owner)
    scale, find_file = triple(shape.numbers("scale", 1, 1, 1)), file_finder(shape)
    try:
        geometry = mesh(find_file(), origin, scale)
        if holder.tag == "collision":
            assert geometry.file is not None
            return collision_mesh(geometry.file, geometry.scale, geometry.origin)
        return geometry
    except DescriptionError as error:
        if holder.tag == "collision":
            kind = MissingAssetError if isinstance(error, NotFoundError) else type(error)
            raise shape.error(f"collision {shape.tag}: {error}", kind) from None
        report.add("missing", f"visual {shape.tag}: {error}", owner)
        return None


def primitive(shape: Node, origin: Floats, report: Report, owner: str) -> Geometry | None:
    report.unread(shape, *SIZES[shape.tag])
    sizes = {name: shape.amounts(name, *default) for name, default in SIZES[shape.tag].items()}
    (radius,), (length,) = sizes.get("radius", [0.0]), sizes.get("length", [0.0])
    if shape.tag == "sphere" or (shape.tag == "capsule" and not length):
        sizes, kind = {"radius": [radius]}, "sphere"
    else:
        kind = shape.tag
    if not all(all(values) for values in sizes.values()):
        report.add("ignored", f"a <{shape.tag}> with a size of zero", owner)
        return None
    size = triple(sizes.get("size") or 2 * np.array(sizes.get("radii", [0.0] * 3)))
    return Geometry(kind, origin, size, radius, length)  # type: ignore[arg-type]


def file_finder(shape: Node) -> Callable[[], Path]:
    """A fault in the shape's values is raised now, and one in its file by the call."""
    if shape.tag == "mesh" and not shape.text("submesh/name"):
        return shape.locate
    from .mesh_files import polyline_file, submesh_file  # slow to import

    if shape.tag == "mesh":
        centred = shape.flag("submesh/center")
        return lambda: submesh_file(shape.locate(), shape.text("submesh/name"), centred=centred)
    lines = Node(shape.element.getparent(), shape.document).all("polyline")
    outlines = [np.reshape([point.numbers(".", 0, 0) for point in line.all("point")], (-1, 2)) for line in lines]
    return partial(polyline_file, outlines, shape.number("height", 1.0))


def mesh(file: Path, origin: Floats, scale: Triple) -> Geometry:
    if file.suffix.lower() in GLTF:  # gz-common does not turn them to z up, as RViz and load_mesh do
        origin, scale = origin @ Y_UP_TO_Z_UP.T, (scale[0], scale[2], scale[1])
    return Geometry("mesh", origin, file=file, scale=scale)


def slab(plane: Node, origin: Floats, sides: list[float], thickness: float, top: float = 0.0) -> Geometry:
    """A box behind a plane, turned the shortest way from z to the normal, whose face is `top` in front of it."""
    normal, frame = plane.direction("normal"), np.eye(4)
    axis = np.cross([0.0, 0.0, 1.0], normal)
    frame[:3, :3] = axangle2mat(axis if axis.any() else spokes(normal)[0], np.arccos(np.clip(normal[2], -1, 1)))
    frame[:3, 3] = normal * (top - thickness / 2)
    return Geometry("box", origin @ frame, size=triple(np.maximum([*sides, thickness], SHEET)))


def read_surface(collision: Node, origin: Floats, load: float = 0.0) -> Material:
    """gz-sim's default engine reads the friction under <ode>. Its direction is in the collision's frame.

    `load` is the link's weight [N], which a curved surface's torsional friction goes by.
    """
    if (surface := collision.find("surface")) is None:
        return Material()
    first = surface.number("friction/ode/mu", 1.0, np.inf)
    second = surface.number("friction/ode/mu2", 1.0, np.inf)
    first, second = (MOST_FRICTION if mu < 0 else min(mu, MOST_FRICTION) for mu in (first, second))  # -1 is endless
    bounce = float(np.clip(surface.number("bounce/restitution_coefficient", 0.0), 0, 1))
    slip = slip_of(*(surface.number(f"friction/ode/slip{number}", 0.0) for number in (1, 2)))
    material, direction = Material(first, restitution=bounce, slip=slip), surface.numbers("friction/ode/fdir1", 0, 0, 0)
    with surface.as_tag() as tag:
        stiffness = tag.find("contact/ode/kp") if is_curved(tag) else None
        material = with_filter(with_torsion(material, tag, load, stiffness), tag)
    if (second == first and not slip) or not any(direction):
        return material
    turned = origin[:3, :3] @ direction
    return replace(material, cross_friction=second, friction_direction=triple(turned / np.linalg.norm(turned)))


def report_surface(collision: Node, material: Material, report: Report, owner: str) -> None:
    if (surface := collision.find("surface")) is None:
        return
    across = surface.number("friction/ode/mu2", material.friction, np.inf)
    if material.cross_friction is None and min(across, MOST_FRICTION) != material.friction:
        report.add("ignored", "<mu2>, since no <fdir1> gives it a direction", owner)
    report.unread(surface, "friction", "bounce", "contact")
    report.unread(surface.find("contact"), "collide_bitmask", "category_bitmask", "collide_without_contact")
    report.unread(surface.find("friction"), "ode", "torsional")
    report.unread(surface.find("friction/ode"), "mu", "mu2", "fdir1", "slip1", "slip2")
    report.unread(surface.find("bounce"), "restitution_coefficient")
