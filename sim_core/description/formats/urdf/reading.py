"""Turns a URDF or xacro file into links and joints."""

import copy
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lxml import etree

from ...data import Note, Robot
from ...errors import DescriptionError, FormatError, MissingAssetError, Place, some
from ...files.packages import Packages, moved_files
from ...files.tags import Tags, owner
from ...geometry.inertia import repair_inertia
from ...geometry.spatial import triple
from ...robot.joints import Compounds
from ...robot.keys import RobotKeys
from ..xacro.expansion import Document
from .cleaning import Cleaner
from .compound import expand_joints, release_root
from .elements import read_joint, read_link


def read_urdf(document: Document, keys: RobotKeys) -> tuple[Robot, Compounds, Tags]:
    """The robot as its file gives it, with the world's joint types. An effort limit that the file lacks is zero."""
    robot, file, packages, notes = document
    if robot.tag != "robot":
        raise FormatError(f"{file}: is not a URDF: its top element is <{robot.tag}>, not <robot>")
    cleaner = Cleaner(file, notes)
    cleaner.count(robot)
    cleaner.quaternions(robot)
    start, compounds = release_root(robot, keys, cleaner)
    compounds |= expand_joints(robot, keys, cleaner)
    published = copy.deepcopy(robot)
    tags = Tags(robot)
    cleaner.clean(robot)
    text = published_text(published, file, locate_meshes(robot, cleaner, packages))
    with Place(file).blame():
        links = tuple(repair_inertia(read_link(link, notes), notes) for link in robot.iterchildren("link"))
    balls = {name: axis for compound in compounds.values() for axis, name in enumerate(compound.ball)}
    joints = tuple(replace(j, ball_axis=balls.get(j.name)) for j in map(read_joint, robot.iterchildren("joint")))
    (root,) = {link.name for link in links} - {joint.child for joint in joints}
    name = robot.get("name") or file.stem
    position = triple(start[:3, 3]) if start[:3, 3].any() or root == "world" else (0.0, 0.0)
    return Robot(name, text, root, links, joints, position, start[:3, :3].copy(), notes=tuple(notes)), compounds, tags


def published_text(robot: etree._Element, file: Path, moved: Mapping[str, Path]) -> str:
    """As URDF 1.0, which every ROS 2 reads, and with file:// for paths, since its reader knows no folder."""
    robot.attrib.pop("version", None)
    for limit in robot.iterfind("joint/limit"):
        limit.attrib.update({name: limit.get(name, "0") for name in ("effort", "velocity")})
    for mesh in robot.xpath("link/*/geometry/mesh[@filename != '']"):
        if (address := mesh.get("filename")) in moved or "://" not in address:
            mesh.set("filename", (moved.get(address) or file.absolute().parent / address).as_uri())
    return etree.tostring(robot, encoding="unicode")


def locate_meshes(robot: etree._Element, cleaner: Cleaner, packages: Packages) -> dict[str, Path]:
    """Replaces addresses by paths, and drops the visuals whose meshes are missing.

    Returns the files that are not where their addresses say.
    """
    lost: dict[tuple[str, str], list[tuple[etree._Element, str]]] = {}  # by kind and folder, with what was searched
    taken: set[Path] = set()
    moved: dict[str, Path] = {}
    for mesh in robot.findall("link/*/geometry/mesh"):
        try:
            taken.add(file := packages.locate(mesh.get("filename"), cleaner.file.parent))
            mesh.set("filename", str(file))
        except DescriptionError as error:
            folder = re.sub(r"[^/\\]*$", "", mesh.get("filename"))
            lost.setdefault((mesh.getparent().getparent().tag, folder), []).append((mesh, str(error)))
    for (kind, folder), entries in lost.items():
        meshes, (_, problem) = [mesh for mesh, _ in entries], entries[0]
        addresses = dict.fromkeys(mesh.get("filename") for mesh in meshes)
        if files := moved_files(addresses, cleaner.file.absolute(), taken):
            moved |= files
            for mesh in meshes:
                mesh.set("filename", str(file := files[mesh.get("filename")]))
            note = Note("assumed", f"the meshes that are not found at {folder or './'} are those in {file.parent}")
        elif kind == "collision":
            raise cleaner.error(meshes[0], f"collision mesh: {problem}", MissingAssetError)
        else:
            _, *others = (address.removeprefix(folder) for address in addresses)
            also = f" Also missing there: {some(others)}." if others else ""
            note = Note("missing", f"{some(dict.fromkeys(map(owner, meshes)), 4)}: visual mesh: {problem}{also}")
            for holder in (mesh.getparent().getparent() for mesh in meshes):
                holder.getparent().remove(holder)
        cleaner.notes += [note] * (note not in cleaner.notes)
    return moved
