"""Checks a URDF, and reduces it to a tree that urchin reads rightly.

urchin invents a kilogram for a link with no <inertial>, opens textures, rejects stale <transmission> tags, knows no
capsules, cones or ellipsoids, and does not say where a fault is.
"""

import math
from collections import Counter
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from ...data import Note
from ...errors import DescriptionError, some, suggest
from ...files.tags import LARGEST, at_element, owner, parse_numbers
from ...robot.joints import COMPOUND_TYPES

MOST_LINKS = 1000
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
        """Changes the tree in place. A shape that urchin lacks becomes a cylinder or box, in a holder named for it."""
        self.prune(robot)
        links, joints = self.by_name(robot, "link"), self.by_name(robot, "joint")
        self.count(robot)
        self.materials(robot)
        for link in links.values():
            self.inertial(link)
            for shape in list(link.iterchildren("visual", "collision")):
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
                self.prune(child)
            elif child.tag == "origin":
                self.attributes(child, "xyz", "rpy")
                self.numbers(child, "xyz", 3, "0 0 0")
                self.numbers(child, "rpy", 3, "0 0 0")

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
        values = self.numbers(element, attribute, count, default)
        if min(values) < 0:
            raise self.error(element, f'<{element.tag} {attribute}="{element.get(attribute)}"> must not be negative')
        return values

    def materials(self, robot: Element) -> None:
        """Leaves each visual a colour of its own, or no material."""
        materials = robot.xpath("material | link/visual/material")
        colours = {material: material.find("color[@rgba]") for material in materials}
        named = {m.get("name"): colours[m] for m in reversed(materials) if m.get("name") and colours[m] is not None}
        for index, material in enumerate(materials):
            colour = named.get(material.get("name")) if colours[material] is None else colours[material]
            parent = material.getparent()
            parent.remove(material)
            if colour is not None and parent is not robot:
                try:
                    self.numbers(colour, "rgba", 4)
                except DescriptionError:  # as in urdfdom, a bad colour does not stop a robot
                    self.ignored[f'<color rgba="{colour.get("rgba")}">, which is not 4 numbers,'] += 1
                else:
                    own = etree.SubElement(parent, "material", name=str(index))
                    etree.SubElement(own, "color", rgba=colour.get("rgba"))

    def inertial(self, link: Element) -> None:
        inertial = link.find("inertial")
        if inertial is None:
            inertial = etree.SubElement(link, "inertial")
            etree.SubElement(inertial, "mass", value="0")
        self.amounts(self.child(inertial, "mass"), "value")
        inertia = ensure(inertial, "inertia")
        moments = ("ixx", "ixy", "ixz", "iyy", "iyz", "izz")
        self.attributes(inertia, *moments)
        for moment in moments:
            self.numbers(inertia, moment, default="0")

    def shape(self, holder: Element) -> None:
        geometry = self.child(holder, "geometry")
        shape = next(geometry.iterchildren(etree.Element), None)
        if shape is None or shape.tag not in SHAPE_SIZES:
            found = "is empty" if shape is None else f"holds <{shape.tag}>"
            if holder.tag == "collision":
                raise self.error(geometry, f"<geometry> {found}; use one of {', '.join(SHAPE_SIZES)}")
            self.drop(holder, f"whose <geometry> {found}")
            return
        geometry[:] = [shape]
        holder.set("name", shape.tag)
        sizes = {name: self.amounts(shape, name, count) for name, count in SHAPE_SIZES[shape.tag].items()}
        if shape.tag == "mesh":
            self.attributes(shape, "filename", "scale")
            self.text(shape, "filename")
            self.numbers(shape, "scale", 3, "1 1 1")
        elif shape.tag == "capsule" and sizes["radius"][0] > 0:
            shape.tag = "cylinder"
        elif not all(all(values) for values in sizes.values()):
            self.drop(holder, f"whose <{shape.tag}> has a size of zero")
        elif shape.tag == "cone":
            shape.tag = "cylinder"
        elif shape.tag == "ellipsoid":
            geometry[:] = [etree.Element("box", size=" ".join(repr(2 * radius) for radius in sizes["radii"]))]

    def drop(self, holder: Element, reason: str) -> None:
        self.notes.append(Note("ignored", f"{owner(holder)}: a <{holder.tag}> {reason}"))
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
            raise self.error(axis, '<axis xyz="0 0 0"> has no direction')
        return [part / length for part in direction]

    def limit(self, joint: Element, kind: str) -> None:
        if kind != "continuous" and joint.find("limit") is None:
            self.notes.append(Note("assumed", f"{owner(joint)}: it has no <limit>, so it moves without one"))
            etree.SubElement(joint, "limit", lower="-inf", upper="inf")
        limit = ensure(joint, "limit")
        names = ("lower", "upper", "effort", "velocity")
        self.attributes(limit, *names)
        lower, upper, _, _ = (self.numbers(limit, name, default="0")[0] for name in names)
        if kind == "continuous":
            if lower or upper:
                self.notes.append(Note("ignored", f"{owner(joint)}: its position limits, since it is continuous"))
            limit.attrib.update({"lower": "-inf", "upper": "inf"})
        elif lower > upper or lower == math.inf or upper == -math.inf:
            raise self.error(limit, f'<limit lower="{lower:g}" upper="{upper:g}"> leaves no position between them')
        elif lower == upper:
            self.notes.append(Note("assumed", f"{owner(joint)}: locked, since both of its limits are {lower:g}"))

    def tree(self, robot: Element, links: dict[str, Element], joints: dict[str, Element]) -> None:
        parents: dict[str, Element] = {}
        for joint in joints.values():
            for end in (self.child(joint, "parent"), self.child(joint, "child")):
                if (name := self.text(end, "link")) not in links:
                    raise self.error(end, f"its {end.tag} {name!r} is not a link. {suggest(name, links)}")
            if (first := parents.setdefault(name, joint)) is not joint:
                raise self.error(joint, f"link {name!r} is already the child of {owner(first)}; a link has one parent")
        rooted: set[str] = set()
        for name in links:
            visited = set()
            while name in parents and name not in rooted:
                if name in visited:
                    raise self.error(parents[name], f"link {name!r} is its own ancestor; links must form a tree")
                visited.add(name)
                name = parents[name].find("parent").get("link")
            rooted |= visited
        if len(roots := [name for name in links if name not in parents]) > 1:
            problem = f"the links {some(map(repr, roots))} have no parent; join all but one of them with a <joint>"
            raise self.error(robot, problem)

    def mimics(self, joints: dict[str, Element]) -> None:
        moving = {name: joint for name, joint in joints.items() if joint.get("type") != "fixed"}
        led: set[str] = set()
        for name in moving:
            visited = {name}
            while name not in led and (mimic := moving[name].find("mimic")) is not None:
                self.numbers(mimic, "multiplier", default="1")
                self.numbers(mimic, "offset", default="0")
                name = self.text(mimic, "joint")
                if name not in moving:
                    raise self.error(mimic, f"it mimics {name!r}, which is not a moving joint. {suggest(name, moving)}")
                if name in visited:
                    raise self.error(mimic, f"it mimics {name!r}, which leads back to it; one joint must lead")
                visited.add(name)
            led |= visited


def ensure(parent: Element, tag: str) -> Element:
    found = parent.find(tag)
    return etree.SubElement(parent, tag) if found is None else found
