"""Checks a URDF, says where any fault is, and reduces it to a tree with every default written out."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element
from transforms3d.quaternions import quat2mat

from ...data import Note, NoteKind
from ...errors import DescriptionError, some, suggest
from ...files.packages import version_of
from ...files.tags import LARGEST, at_element, owner, parse_numbers
from ...geometry.spatial import angles
from ...robot.joints import COMPOUND_TYPES

MOST_LINKS = 1000
POINT_RADIUS = 1e-3  # m
JOINT_TYPES = ("fixed", "revolute", "continuous", "prismatic")
SHAPE_SIZES = {
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
    "cone": {"radius": 1, "length": 1},
    "ellipsoid": {"radii": 3},
    "mesh": {},
}
CHILDREN = {
    "robot": ("link", "joint", "material"),
    "link": ("inertial", "visual", "collision"),
    "inertial": ("origin", "mass", "inertia"),
    "visual": ("origin", "geometry", "material"),
    "collision": ("origin", "geometry"),
    "joint": ("origin", "parent", "child", "axis", "limit", "dynamics", "mimic"),
}
REPEATABLE = {"robot": CHILDREN["robot"], "link": ("visual", "collision")}


class Cleaner:
    def __init__(self, file: Path, notes: list[Note]) -> None:
        self.file = file
        self.notes = notes
        self.ignored: Counter[str] = Counter()

    def error(
        self, element: Element, problem: str, kind: type[DescriptionError] = DescriptionError
    ) -> DescriptionError:
        return kind(at_element(self.file, element, owner(element), problem))

    def clean(self, robot: Element) -> None:
        """Changes the tree in place."""
        self.prune(robot)
        links, joints = self.by_name(robot, "link"), self.by_name(robot, "joint")
        self.count(robot)
        self.materials(robot)
        self.contact_points(robot)
        for link in links.values():
            with self.excusing(ensure(link, "inertial")):
                self.inertial(link)
            if link.find("inertial") is None:
                self.inertial(link)
            for shape in list(link.iterchildren("visual", "collision")):
                with self.excusing(shape):
                    self.shape(shape)
        for joint in joints.values():
            self.joint(joint)
        self.tree(robot, links, joints)
        self.mimics(joints)
        if self.ignored:
            self.notes.append(Note("ignored", ", ".join(f"{tag} x {times}" for tag, times in self.ignored.items())))

    def count(self, robot: Element) -> None:
        links, joints = len(robot.findall("link")), len(robot.findall("joint"))
        if not 0 < links <= MOST_LINKS:
            advice = "" if links else " If it only defines macros, give the file that calls them."
            raise self.error(robot, f"has {links} links; a robot has from 1 to {MOST_LINKS}.{advice}")
        if joints > MOST_LINKS:
            raise self.error(robot, f"has {joints} joints; a robot has fewer than {MOST_LINKS}")

    def quaternions(self, robot: Element) -> None:
        """Writes each quat_xyzw as rpy. Like urdfdom, it reads them only from URDF 1.1 on."""
        for origin in robot.xpath("(joint | link/*)/origin[@quat_xyzw]"):
            if version_of(robot.get("version", "")) < (1, 1):
                self.ignored['quat_xyzw=, which needs <robot version="1.1">,'] += 1
            elif "rpy" in origin.attrib:
                raise self.error(origin, "<origin> has both rpy and quat_xyzw; give one")
            else:
                rotation = quat2mat(np.roll(self.numbers(origin, "quat_xyzw", 4), 1))
                origin.set("rpy", " ".join(map(repr, angles(rotation))))
            del origin.attrib["quat_xyzw"]

    def note(self, kind: NoteKind, element: Element, text: str) -> None:
        self.notes.append(Note(kind, f"{owner(element)}: {text}"))

    def prune(self, element: Element) -> None:
        """Drops what is not read. Of an element given twice urdfdom reads the first, and so does this."""
        seen = set()
        for child in list(element):
            repeated = child.tag in seen and child.tag not in REPEATABLE.get(element.tag, ())
            if child.tag not in CHILDREN[element.tag] or repeated:
                if isinstance(child.tag, str):
                    inside = "" if element.tag == "robot" else f" in <{element.tag}>"
                    self.ignored[f"{'a second ' * repeated}<{etree.QName(child).localname}>{inside}"] += 1
                element.remove(child)
                continue
            seen.add(child.tag)
            if child.tag in CHILDREN:
                with self.excusing(child):
                    self.prune(child)
            elif child.tag == "origin":
                self.attributes(child, "xyz", "rpy")
                self.numbers(child, "xyz", 3, "0 0 0")
                self.numbers(child, "rpy", 3, "0 0 0")

    @contextmanager
    def excusing(self, element: Element) -> Iterator[None]:
        """As in urdfdom, a fault in a shape does not stop a robot, nor does the NaN of a CAD program's inertia."""
        try:
            yield
        except DescriptionError as error:
            if element.tag not in ("visual", "collision") and not (element.tag == "inertial" and has_nan(element)):
                raise
            self.drop(element, f"in which {str(error).partition(f'{owner(element)}: ')[2]}", "missing")

    def attributes(self, element: Element, *known: str) -> None:
        """Reports other attributes where a misspelt one would silently become a default."""
        self.ignored.update(f"{name}= in <{element.tag}>" for name in element.attrib if name not in known)

    def by_name(self, robot: Element, tag: str) -> dict[str, Element]:
        named: dict[str, Element] = {}
        for element in robot.iterchildren(tag):
            name = self.text(element, "name")
            if named.setdefault(name, element) is not element:
                raise self.error(element, f"another {tag} has this name; rename one")
        return named

    def child(self, element: Element, tag: str) -> Element:
        if (found := element.find(tag)) is None:
            raise self.error(element, f"<{element.tag}> needs a <{tag}>")
        return found

    def text(self, element: Element, attribute: str) -> str:
        if not element.get(attribute):
            raise self.error(element, f'<{element.tag}> needs {attribute}="..."')
        return element.get(attribute)

    def numbers(self, element: Element, attribute: str, count: int = 1, default: str | None = None) -> list[float]:
        text = element.get(attribute) or default or self.text(element, attribute)
        if not (values := parse_numbers(text, count, math.inf if element.tag == "limit" else LARGEST)):
            wanted = "a finite number" if count == 1 else f"{count} finite numbers with spaces between them"
            advice = ", written with a decimal point and no commas" if "," in text else ""
            values = parse_numbers(text, len(text.split()), math.inf)
            size = f", no larger than {LARGEST:g}" if any(LARGEST < abs(value) < math.inf for value in values) else ""
            raise self.error(element, f'<{element.tag} {attribute}="{text}"> must be {wanted}{advice}{size}')
        element.set(attribute, " ".join(map(repr, values)))
        return values

    def amounts(self, element: Element, attribute: str, count: int = 1, default: str | None = None) -> list[float]:
        """A negative size loses its sign. A negative mass, damping or friction stands for none."""
        values = self.numbers(element, attribute, count, default)
        if min(values) < 0:
            values = [abs(value) if element.tag in SHAPE_SIZES else 0.0 for value in values]
            wrong, right = f'<{element.tag} {attribute}="{element.get(attribute)}">', " ".join(map(repr, values))
            self.note("repaired", element, f"{wrong} is negative, and is taken as {right}")
            element.set(attribute, right)
        return values

    def materials(self, robot: Element) -> None:
        """Leaves each visual a colour of its own, or no material."""
        materials = robot.xpath("material | link/visual/material")
        colours = {material: material.find("color[@rgba]") for material in materials}
        named = {m.get("name"): colours[m] for m in reversed(materials) if m.get("name") and colours[m] is not None}
        for material in materials:
            colour = named.get(material.get("name")) if colours[material] is None else colours[material]
            parent = material.getparent()
            parent.remove(material)
            if colour is not None and parent is not robot:
                try:
                    self.numbers(colour, "rgba", 4)
                except DescriptionError:  # as in urdfdom, a bad colour does not stop a robot
                    self.ignored[f'<color rgba="{colour.get("rgba")}">, which is not 4 numbers,'] += 1
                else:
                    own = etree.SubElement(parent, "material")
                    etree.SubElement(own, "color", rgba=colour.get("rgba"))

    def contact_points(self, robot: Element) -> None:
        """Drake's robots may stand on spheres of no radius. Beside other shapes, such a sphere is a placeholder."""
        shapes = robot.findall("link/collision/geometry/*")
        if all(shape.tag == "sphere" and parse_numbers(shape.get("radius", ""), 1) == [0] for shape in shapes):
            for shape in shapes:
                shape.set("radius", repr(POINT_RADIUS))
                self.note("repaired", shape, f"a <sphere> of no radius collides as one of {POINT_RADIUS:g} m")

    def inertial(self, link: Element) -> None:
        inertial = ensure(link, "inertial")
        mass = ensure(inertial, "mass")
        self.attributes(mass, "value")
        self.amounts(mass, "value", default=(mass.text or "").strip() or "0")
        inertia = ensure(inertial, "inertia")
        moments = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
        self.attributes(inertia, *moments)
        for moment in moments:
            self.numbers(inertia, moment, default="0")

    def shape(self, holder: Element) -> None:
        geometry = ensure(holder, "geometry")
        shape = next(geometry.iterchildren(etree.Element), None)
        if shape is not None:
            shape.tag = etree.QName(shape).localname  # as in Drake's <drake:capsule>
            if shape.tag == "ellipsoid" and "radii" not in shape.attrib:
                shape.set("radii", " ".join(shape.get(axis, "") for axis in "abc").strip())
        if shape is None or shape.tag not in SHAPE_SIZES:
            found = "is empty" if shape is None else f"holds <{shape.tag}>"
            self.drop(holder, f"whose <geometry> {found}; use one of {', '.join(SHAPE_SIZES)}", "missing")
            return
        geometry[:] = [shape]
        sizes = {name: self.amounts(shape, name, count) for name, count in SHAPE_SIZES[shape.tag].items()}
        if shape.tag == "mesh":
            self.attributes(shape, "filename", "scale")
            self.text(shape, "filename")
            if not all(self.numbers(shape, "scale", 3, "1 1 1")):
                self.drop(holder, "whose <mesh> has a scale of zero")
        elif not all(all(values) for name, values in sizes.items() if (shape.tag, name) != ("capsule", "length")):
            self.drop(holder, f"whose <{shape.tag}> has a size of zero")

    def drop(self, holder: Element, reason: str, kind: NoteKind = "ignored") -> None:
        self.note(kind, holder, f"a{'n' * (holder.tag == 'inertial')} <{holder.tag}> {reason}")
        holder.getparent().remove(holder)

    def joint(self, joint: Element) -> None:
        kind = self.text(joint, "type")
        if kind not in JOINT_TYPES:
            raise self.error(joint, f"unknown type {kind!r}. {suggest(kind, JOINT_TYPES + COMPOUND_TYPES)}")
        if kind == "fixed":
            etree.strip_elements(joint, "axis", "limit", "dynamics", "mimic")
            return
        axis = ensure(joint, "axis")
        self.attributes(axis, "xyz", "rpy")  # rpy is common here, and means nothing
        axis.set("xyz", " ".join(map(repr, self.direction(axis))))
        dynamics = ensure(joint, "dynamics")
        self.attributes(dynamics, "damping", "friction")
        self.amounts(dynamics, "damping", default="0")
        self.amounts(dynamics, "friction", default="0")
        self.limit(joint, kind)

    def direction(self, axis: Element) -> list[float]:
        direction = self.numbers(axis, "xyz", 3, "1 0 0")
        if not (length := math.hypot(*direction)):
            self.note("repaired", axis, '<axis xyz="0 0 0"> has no direction, so it is x, as if none were given')
            return [1.0, 0.0, 0.0]
        return [part / length for part in direction]

    def limit(self, joint: Element, kind: str) -> None:
        if kind != "continuous" and joint.find("limit") is None:
            self.note("assumed", joint, "it has no <limit>, so it moves without one")
            etree.SubElement(joint, "limit", lower="-inf", upper="inf")
        limit = ensure(joint, "limit")
        names = ("lower", "upper", "effort", "velocity")
        self.attributes(limit, *names)
        lower, upper, _, _ = (self.numbers(limit, name, default="0")[0] for name in names)
        if kind == "continuous":
            if lower or upper:
                self.note("ignored", joint, "its position limits, since it is continuous")
            limit.attrib.update({"lower": "-inf", "upper": "inf"})
        elif lower > upper:
            self.note("repaired", joint, f"its limits were the wrong way round, and are {upper:g} to {lower:g}")
            limit.attrib.update({"lower": repr(upper), "upper": repr(lower)})
        elif lower == math.inf or upper == -math.inf:
            raise self.error(limit, f'<limit lower="{lower:g}" upper="{upper:g}"> leaves no position between them')
        elif lower == upper:
            self.note("assumed", joint, f"locked, since both of its limits are {lower:g}")

    def tree(self, robot: Element, links: dict[str, Element], joints: dict[str, Element]) -> None:
        """urdfdom lets a link have several parents. The joint that first reaches it from the root is kept."""
        below: dict[str, list[Element]] = {name: [] for name in links}
        parents: dict[str, Element] = {}
        for joint in joints.values():
            for end in (self.child(joint, "parent"), self.child(joint, "child")):
                if (name := self.text(end, "link")) not in links:
                    raise self.error(end, f"its {end.tag} {name!r} is not a link. {suggest(name, links)}")
            below[joint.find("parent").get("link")].append(joint)
            parents.setdefault(name, joint)
        if len(reached := [name for name in links if name not in parents]) > 1:
            problem = f"the links {some(map(repr, reached))} have no parent; join all but one of them with a <joint>"
            raise self.error(robot, problem)
        for joint in (joint for name in reached for joint in below[name]):
            if parents.pop(name := joint.find("child").get("link"), None) is not None:
                reached.append(name)
            else:
                self.note("missing", joint, f"link {name!r} has another parent; give this in the world's `loops`")
                robot.remove(joints.pop(joint.get("name")))
        if parents:
            name = next(iter(parents))
            for _ in parents:
                name = parents[name].find("parent").get("link")
            raise self.error(parents[name], f"link {name!r} is its own ancestor; links must form a tree")

    def mimics(self, joints: dict[str, Element]) -> None:
        moving = {name: joint for name, joint in joints.items() if joint.get("type") != "fixed"}
        led: set[str] = set()
        for name in moving:
            visited = {name}
            while name not in led and (mimic := moving[name].find("mimic")) is not None:
                self.numbers(mimic, "multiplier", default="1")
                self.numbers(mimic, "offset", default="0")
                name = mimic.get("joint", "")
                if name in visited or name not in moving:
                    fault = "leads back to it" if name in visited else f"is not a moving joint. {suggest(name, moving)}"
                    self.note("missing", mimic, f"it moves freely, since it mimics {name!r}, which {fault}")
                    mimic.getparent().remove(mimic)
                    break
                visited.add(name)
            led |= visited


def has_nan(element: Element) -> bool:
    return any("nan" in value.lower() for value in element.xpath("*/@*"))


def ensure(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return etree.SubElement(parent, tag) if found is None else found
