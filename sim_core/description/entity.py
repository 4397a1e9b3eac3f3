"""Reads one robot or model for a world that already exists."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from .data import Object, Robot, World
from .errors import BadNameError, DescriptionError, FormatError, NotFoundError, Place
from .expansion import Document, read_xml
from .grousers import footing_of
from .naming import has_topics, with_names
from .packages import Packages
from .robot import robot_from
from .robot_schema import RobotKeys
from .validation import explain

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
    given = {"name": name, "position": position, "rpy": rpy, "namespace": namespace, "frame_prefix": frame_prefix}
    try:
        keys = RobotKeys.model_validate(given | {"description": document.file.name})
    except ValidationError as error:
        fault = error.errors()[0]
        kind = DescriptionError if fault["loc"][0] in ("position", "rpy") else BadNameError
        raise kind(str(explain(fault, place))) from None
    robot = robot_from(document, keys, 1 / world.timestep, place, {}, footing_of(world.terrain))
    return with_names(robot, keys, alone=all(other.namespace and not has_topics(other) for other in world.robots))


def open_entity(uri: Path | str | None, text: str | None, packages: Packages) -> Document:
    if bool(uri) == bool(text):
        raise DescriptionError("give either the address of a description or its text")
    if text:
        if not text.lstrip("\ufeff \t\r\n").startswith("<"):
            raise FormatError(f"{TEXT}: is neither URDF nor SDF, since it is not XML")
        return read_xml(TEXT, {}, packages, text.encode(errors="replace"))
    try:
        file = packages.locate(str(uri), Path.cwd())
    except DescriptionError as error:
        raise NotFoundError(str(error)) from None
    return read_xml(file, {}, packages.around(file))
