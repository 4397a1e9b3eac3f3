"""Reads the links and joints of a URDF that is clean: every number is checked, and every default is written out."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from lxml.etree import _Element as Element

from ...data import Floats, Geometry, Inertial, Joint, Link, Mimic, Note
from ...errors import prefixed
from ...geometry.meshes import EmptyMeshError, collision_mesh
from ...geometry.spatial import transform, triple
from .compound import NO_LIMIT

TENSOR = "ixx", "ixy", "ixz", "ixy", "iyy", "iyz", "ixz", "iyz", "izz"


def _numbers(element: Element, attribute: str) -> list[float]:
    return [float(word) for word in element.get(attribute).split()]


def _scalars(element: Element, *attributes: str) -> list[float]:
    return [float(element.get(attribute)) for attribute in attributes]


def _origin_of(holder: Element) -> Floats:
    origin = holder.find("origin")
    return np.eye(4) if origin is None else transform(_numbers(origin, "xyz"), _numbers(origin, "rpy"))


def read_link(link: Element, notes: list[Note]) -> Link:
    name, inertial = link.get("name"), link.find("inertial")
    frame, (mass,) = _origin_of(inertial), _scalars(inertial.find("mass"), "value")
    tensor = frame[:3, :3] @ np.reshape(_scalars(inertial.find("inertia"), *TENSOR), (3, 3)) @ frame[:3, :3].T
    collisions = []
    for shape in map(_read_shape, link.iterchildren("collision")):
        with prefixed(f"link {name!r}: collision mesh"):
            try:
                collisions.append(collision_mesh(shape.file, shape.scale, shape.origin) if shape.file else shape)
            except EmptyMeshError as error:
                notes.append(Note("missing", f"link {name!r}: collision mesh: {error}"))
    visuals = tuple(map(_read_visual, link.iterchildren("visual")))
    return Link(name, Inertial(mass, frame[:3, 3].copy(), tensor), tuple(collisions), visuals)


def _read_visual(visual: Element) -> Geometry:
    if (colour := visual.find("material/color")) is None:
        return _read_shape(visual)
    return replace(_read_shape(visual), colour=tuple(np.clip(_numbers(colour, "rgba"), 0.0, 1.0).tolist()))


def _read_shape(holder: Element) -> Geometry:
    shape, origin = holder.find("geometry")[0], _origin_of(holder)
    if shape.tag == "mesh":
        return Geometry("mesh", origin, file=Path(shape.get("filename")), scale=triple(_numbers(shape, "scale")))
    if shape.tag == "box":
        return Geometry("box", origin, size=triple(_numbers(shape, "size")))
    if shape.tag == "ellipsoid":
        return Geometry("ellipsoid", origin, size=triple(2 * radius for radius in _numbers(shape, "radii")))
    radius, length = float(shape.get("radius")), 0.0 if shape.tag == "sphere" else float(shape.get("length"))
    return Geometry(shape.tag if length else "sphere", origin, radius=radius, length=length)


def read_joint(joint: Element) -> Joint:
    ends = (joint.find(end).get("link") for end in ("parent", "child"))
    placed = Joint(joint.get("name"), joint.get("type"), next(ends), next(ends), _origin_of(joint), np.eye(3)[0])
    if placed.kind == "fixed":
        return placed
    axis, mimic = np.array(_numbers(joint.find("axis"), "xyz")), joint.find("mimic")
    lower, upper, effort, velocity = _scalars(joint.find("limit"), "lower", "upper", "effort", "velocity")
    damping, friction = _scalars(joint.find("dynamics"), "damping", "friction")
    return replace(
        placed,
        axis=axis / np.linalg.norm(axis),
        lower=-math.inf if lower <= -NO_LIMIT else lower,
        upper=math.inf if upper >= NO_LIMIT else upper,
        effort_limit=effort if 0 < effort < math.inf else 0.0,
        velocity_limit=velocity if velocity > 0 else math.inf,
        damping=damping,
        friction=friction,
        mimic=None if mimic is None else Mimic(mimic.get("joint"), *_scalars(mimic, "multiplier", "offset")),
    )
