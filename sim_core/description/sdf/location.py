"""A world's <spherical_coordinates> and <magnetic_field>."""

from typing import Any

from pydantic import ValidationError

from ..location import STRONGEST_FIELD, LocationKeys
from .nodes import Node, Report

TAGS = {"altitude": "elevation"} | {key: key for key in ("latitude_deg", "longitude_deg", "heading_deg")}
EXPECTED = {"surface_model": "EARTH_WGS84", "world_frame_orientation": "ENU"}


def read_location(world: Node, report: Report) -> dict[str, Any]:
    """By the keys of a world file."""
    settings: dict[str, Any] = {}
    if world.text("magnetic_field"):
        field = tuple(world.numbers("magnetic_field", 0, 0, 0))
        if max(map(abs, field)) > STRONGEST_FIELD:
            report.add("ignored", f"the <magnetic_field> {world.text('magnetic_field')}: too strong to be in tesla")
        else:
            settings["magnetic_field"] = field
    if node := world.find("spherical_coordinates"):
        report.unread(node, *TAGS.values(), *EXPECTED)
        for tag, expected in EXPECTED.items():
            if node.text(tag) not in ("", expected):
                report.add("assumed", f"the <{tag}> {expected}, in place of {node.text(tag)[:80]}")
        try:
            settings["location"] = LocationKeys(**{key: node.number(tag, 0.0) for key, tag in TAGS.items()})
        except ValidationError as error:
            fault = error.errors()[0]
            raise node.wrong(TAGS[str(fault["loc"][0])], fault["msg"].removeprefix("Input should be ")) from None
    return settings
