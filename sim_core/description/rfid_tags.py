"""The RFID tags of a world."""

from collections.abc import Collection, Sequence

from pydantic import Field

from .data import RfidTag
from .errors import Place, suggest
from .fields import Decibels, Position, Section, Text

MOST_TAGS = 10_000


class RfidTagKeys(Section):
    id: Text
    object: Text | None = Field(default=None, description="That carries it. Left out: it stays at its place.")
    position: Position = Field(
        default=(0.0, 0.0, 0.0), description="In its object's frame or the world's. Two numbers: on the ground."
    )
    sensitivity_dbm: Decibels = Field(default=-18.0, description="The least power that wakes it.")


def build_rfid_tags(entries: Sequence[RfidTagKeys], objects: Collection[str], place: Place) -> tuple[RfidTag, ...]:
    tags: dict[str, RfidTag] = {}
    for index, keys in enumerate(entries):
        here = place / index
        if keys.id in tags:
            raise (here / "id").error(f"another tag has the id {keys.id!r}; give each its own")
        if keys.object and keys.object not in objects:
            raise (here / "object").error(f"there is no object {keys.object!r}. {suggest(keys.object, objects)}")
        if keys.object and len(keys.position) == 2:
            raise (here / "position").error("a tag on an object needs three numbers, in the object's frame")
        tags[keys.id] = RfidTag(**dict(keys))
    return tuple(tags.values())
