"""One SDF model on its own: a robot's description, or something to spawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...data import Floats, Object
from ...errors import FormatError, some, suggest
from ...geometry.spatial import transform, triple
from ...robot.keys import RobotKeys
from ..xacro.expansion import Document
from .ground import solidify
from .models import Body
from .nodes import Report
from .objects import build_object
from .robots import angles, as_urdf
from .scene import read_scene


def lone_body(document: Document, name: str | None) -> tuple[Body, Report]:
    """The file's model, or that one of its world's models which has the name."""
    scene = read_scene(document, only=name or "")
    top, bodies = scene.top, scene.bodies
    if not bodies and scene.is_world:
        advice = suggest(name or "", top.models)
        raise top.node.error(f"it is a world, so the name must be that of one of its models. {advice}", FormatError)
    if not bodies:
        raise top.node.error("it has no link")
    if len(bodies) > 1:
        loose = some(repr(body.links[0].name) for body in bodies)
        raise top.node.error(f"no joint holds the links {loose} together. Join them, or put the model in an SDF world.")
    solidify(bodies[0], scene.report)
    return replace(bodies[0], name=name or bodies[0].name), scene.report


def start(body: Body, keys: RobotKeys, offset: Floats, *, in_world: bool) -> tuple[Sequence[float], Floats]:
    """The position and pose of a frame of the model. The keys place the model's own, in place of its <pose>.

    A free model that nothing places is set down on the ground.
    """
    frame = body.pose.copy()
    if keys.position or any(keys.rpy):
        frame = transform([*keys.position, 0.0][:3] if keys.position else triple(frame[:3, 3]), keys.rpy)
    pose = frame @ offset
    placed = in_world or body.anchored or frame[:3, 3].any()
    return triple(pose[:3, 3])[: len(keys.position) if keys.position else 3 if placed else 2], pose


def robot_document(body: Body, keys: RobotKeys, report: Report, *, in_world: bool) -> tuple[Document, RobotKeys]:
    """What the URDF reader needs to make a robot of the body."""
    document, keys, root = as_urdf(body, keys, report)
    position, pose = start(body, keys, root, in_world=in_world)
    return document, keys.model_copy(update={"name": body.name, "position": position, "rpy": angles(pose)})


def lone_robot(body: Body, keys: RobotKeys, report: Report) -> tuple[Document, RobotKeys]:
    in_world = body.node.document.root.find("world") is not None
    document, keys = robot_document(body, keys, report, in_world=in_world)
    return document._replace(notes=report.notes()), keys


def lone_object(body: Body, keys: RobotKeys, report: Report) -> Object:
    position, pose = start(body, keys, np.eye(4), in_world=False)
    thing = build_object(body, report)
    return replace(thing, position=tuple(position), rotation=pose[:3, :3].copy(), notes=tuple(report.notes()))
