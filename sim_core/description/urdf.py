"""Turns a URDF or xacro file into links and joints."""

from __future__ import annotations

import copy
import io
import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lxml import etree

from .cleaning import Cleaner, owner
from .compound import NO_LIMIT, Compounds, expand_joints, release_root
from .data import Geometry, Inertial, Joint, Link, Material, Mimic, Note, Robot
from .errors import DescriptionError, FormatError, MissingAssetError, Place, some
from .expansion import Document
from .gazebo import read_frictions
from .inertia import repair_inertia
from .meshes import collision_mesh
from .packages import Packages
from .robot_schema import RobotKeys
from .spatial import triple

if TYPE_CHECKING:
    import urchin


def read_urdf(document: Document, keys: RobotKeys) -> tuple[Robot, Compounds]:
    """The robot as its file gives it, with the world's joint types. An effort limit that the file lacks is zero."""
    robot, file, packages, notes = document
    if robot.tag != "robot":
        raise FormatError(f"{file}: is not a URDF: its top element is <{robot.tag}>, not <robot>")
    cleaner = Cleaner(file, notes)
    start, compounds = release_root(robot, keys, cleaner)
    compounds |= expand_joints(robot, keys, cleaner)
    text = published_text(robot, file)
    frictions = read_frictions(robot, notes)
    cleaner.clean(robot)
    locate_meshes(robot, cleaner, packages)

    import urchin  # slow to import, and not needed by a world with no robot or a file with a fault

    stream = io.BytesIO(etree.tostring(robot))
    stream.name = str(file)
    parsed = urchin.URDF.load(stream, lazy_load_meshes=True)
    with Place(file).blame():
        links = tuple(repair_inertia(convert_link(link, frictions), notes) for link in parsed.links)
    balls = {name: axis for compound in compounds.values() for axis, name in enumerate(compound.ball)}
    joints = tuple(replace(convert_joint(joint), ball_axis=balls.get(joint.name)) for joint in parsed.joints)
    name, root = parsed.name or file.stem, parsed.base_link.name
    position = triple(start[:3, 3]) if start[:3, 3].any() or root == "world" else (0.0, 0.0)
    return Robot(name, text, root, links, joints, position, start[:3, :3].copy(), notes=tuple(notes)), compounds


def published_text(robot: etree._Element, file: Path) -> str:
    """A reader of `robot_description` does not know the file's folder, so mesh paths become file:// addresses."""
    robot = copy.deepcopy(robot)
    for mesh in robot.xpath("link/*/geometry/mesh[@filename != '' and not(contains(@filename, '://'))]"):
        mesh.set("filename", (file.absolute().parent / mesh.get("filename")).as_uri())
    return etree.tostring(robot, encoding="unicode")


def locate_meshes(robot: etree._Element, cleaner: Cleaner, packages: Packages) -> None:
    """Replaces addresses by paths, and drops the visuals whose meshes are missing."""
    missing: dict[str, list[str]] = {}
    for mesh in robot.findall("link/*/geometry/mesh"):
        holder = mesh.getparent().getparent()
        try:
            mesh.set("filename", str(packages.locate(mesh.get("filename"), cleaner.file.parent)))
        except DescriptionError as error:
            if holder.tag == "collision":
                raise cleaner.error(mesh, f"collision mesh: {error}", MissingAssetError) from None
            missing.setdefault(str(error), []).append(owner(holder))
            holder.getparent().remove(holder)
    for problem, owners in missing.items():
        cleaner.notes.append(Note("missing", f"{some(dict.fromkeys(owners), 4)}: visual mesh: {problem}"))


def convert_link(link: urchin.Link, frictions: dict[str, float]) -> Link:
    rotation, centre = link.inertial.origin[:3, :3], link.inertial.origin[:3, 3].copy()
    inertial = Inertial(link.inertial.mass, centre, rotation @ link.inertial.inertia @ rotation.T)
    collisions = []
    for shape in map(convert_shape, link.collisions):
        try:
            if shape.file:
                shape = collision_mesh(shape.file, shape.scale, shape.origin)
        except DescriptionError as error:
            raise DescriptionError(f"link {link.name!r}: collision mesh: {error}") from None
        collisions.append(shape)
    visuals = tuple(
        replace(convert_shape(visual), colour=tuple(visual.material.color.tolist()) if visual.material else None)
        for visual in link.visuals
    )
    material = Material(frictions[link.name]) if link.name in frictions else Material()
    return Link(link.name, inertial, tuple(collisions), visuals, material)


def convert_shape(holder: urchin.Collision | urchin.Visual) -> Geometry:
    shape = holder.geometry.geometry
    if holder.name == "mesh":
        return Geometry("mesh", holder.origin, file=Path(shape.filename), scale=triple(shape.scale))
    if holder.name in ("box", "ellipsoid"):
        return Geometry(holder.name, holder.origin, size=triple(shape.size))
    if holder.name == "sphere" or shape.length == 0:
        return Geometry("sphere", holder.origin, radius=shape.radius)
    return Geometry(holder.name, holder.origin, radius=shape.radius, length=shape.length)


def convert_joint(joint: urchin.Joint) -> Joint:
    placed = Joint(joint.name, joint.joint_type, joint.parent, joint.child, joint.origin, joint.axis)
    if joint.joint_type == "fixed":
        return placed
    limit, mimic = joint.limit, joint.mimic
    return replace(
        placed,
        lower=-math.inf if limit.lower <= -NO_LIMIT else limit.lower,
        upper=math.inf if limit.upper >= NO_LIMIT else limit.upper,
        effort_limit=limit.effort if 0 < limit.effort < math.inf else 0.0,
        velocity_limit=limit.velocity if limit.velocity > 0 else math.inf,
        damping=joint.dynamics.damping,
        friction=joint.dynamics.friction,
        mimic=Mimic(mimic.joint, mimic.multiplier, mimic.offset) if mimic else None,
    )
