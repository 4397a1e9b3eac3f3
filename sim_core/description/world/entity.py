"""Reads one robot or model for a world that already exists."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from ..data import Object, Robot, World
from ..errors import BadNameError, DescriptionError, FormatError, NotFoundError, Place
from ..files.packages import Packages
from ..formats.sdf.entities import lone_body, lone_object, lone_robot
from ..formats.xacro.expansion import Document, read_xml
from ..robot.grousers import footing_of
from ..robot.keys import RobotKeys
from ..robot.naming import has_topics, with_names
from ..schema.validation import explain
from ..sensors.catalogue import require_few_rays
from .robots import robot_from

TEXT = Path("the given text")  # stands for a file in messages; its paths start from the working folder


def load_entity(
    world: World,
    *,
    uri: Path | str | None = None,
    text: str | None = None,
    name: str | None = None,
    position: Sequence[float] | None = None,
    rpy: Sequence[float] = (0.0, 0.0, 0.0),
    namespace: str | None = None,
    frame_prefix: str | None = None,
) -> Robot | Object:
    """Reads a file or a description's text, ready for `Simulation.spawn`. The other arguments are a robot's keys.

    With no namespace given, a robot gets its name for one unless no other robot of the world has topics.
    """
    document = open_entity(uri, text, Packages(world.package_paths))
    place = Place(document.file)
    is_sdf = document.root.tag == "sdf"  # a model's name need not suit ROS
    given = {
        "name": None if is_sdf else name,
        "position": position,
        "rpy": rpy,
        "namespace": namespace,
        "frame_prefix": frame_prefix,
    }
    try:
        keys = RobotKeys.model_validate(given | {"description": document.file.name})
    except ValidationError as error:
        fault = error.errors()[0]
        kind = DescriptionError if fault["loc"][0] in ("position", "rpy") else BadNameError
        raise kind(str(explain(fault, place))) from None
    scenery = False
    if is_sdf:
        body, report = lone_body(document, name)
        if not body.is_robot:
            return lone_object(body, keys, report)
        (document, keys), scenery = lone_robot(body, keys, report), body.is_scenery
    robot = robot_from(document, keys, 1 / world.timestep, place, {}, footing_of(world.terrain))
    require_few_rays([*world.robots, robot], place)
    alone = all(other.namespace and (other.scenery or not has_topics(other)) for other in world.robots)
    return with_names(replace(robot, scenery=scenery), keys, alone)


def open_entity(uri: Path | str | None, text: str | None, packages: Packages) -> Document:
    if bool(uri) == bool(text):
        raise DescriptionError("give either the address of a description or its text")
    if text:
        if not text.lstrip("\ufeff \t\r\n").startswith("<"):
            raise FormatError(f"{TEXT}: is neither URDF nor SDF, since it is not XML")
        return read_xml(TEXT, {}, packages, text.encode(errors="replace"))
    try:
        file = packages.locate(str(uri), Path.cwd(), model=True)
    except DescriptionError as error:
        raise NotFoundError(str(error)) from None
    return read_xml(file, {}, packages.around(file))
