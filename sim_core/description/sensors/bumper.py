"""A bumper, or any other sensor of contact on links."""

import re
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from ..data import Sensor
from ..errors import suggest
from ..files.tags import Tag, TagError
from ..geometry.spatial import Tree
from ..schema.fields import Names, Noise
from .common import Mount, SensorKeys, Site, TagReader, TagSite

LUMPED = re.compile(r".*_fixed_joint_lump__(.+?)(?:_collision)?(?:_\d+)?")  # sdformat's name for a merged link's shape


@dataclass(frozen=True, eq=False)
class Bumper(Sensor):
    type = "bumper"
    bias_keys = ("vector",)

    links: tuple[str, ...]  # that it feels
    threshold: float = 0.0  # N
    noise: float = 0.0  # N, standard deviation of each part of the force

    def summary(self) -> list[str]:
        settings = [f"{name} {value:g} N" for name in ("threshold", "noise") if (value := getattr(self, name))]
        return [f"feels {', '.join(self.links)}", *settings]


class BumperKeys(SensorKeys):
    usual_name = "bumper"
    usual_rate = 50.0

    type: Literal["bumper"]
    feels: Names = Field(default=(), description="Links. Left out: its own.")
    threshold: float = Field(default=0.0, ge=0, le=1e9, description="The load that closes its switch, in N.")
    noise: Noise = Field(default=0.0, description="Standard deviation of each part of the force, in N.")

    def build(self, mount: Mount, site: Site) -> Bumper:
        links = tuple(dict.fromkeys(self.feels or [mount["link"]]))
        place = site.place / ("feels" if self.feels else "link")
        solid = [name for name, link in site.tree.links.items() if link.collisions]
        for link in links:
            if link not in solid:
                problem = f"{link!r} has no <collision>" if link in site.tree.links else f"there is no link {link!r}"
                raise place.error(f"{problem}, so nothing can touch it. {suggest(link, solid)}")
        return Bumper(**mount, links=links, threshold=self.threshold, noise=self.noise)


def _holder(collision: str, link: str, tree: Tree) -> str:
    """The link that has a collision shape. One of SDF with a surface of its own has a link of its own."""
    lumped = LUMPED.fullmatch(collision[:1000])
    return next(name for name in (lumped and lumped[1], f"{link}_{collision}", link) if name and name in tree.links)


def read_contact(tag: Tag, mount: Mount, site: TagSite) -> Bumper:
    tree, link, collisions = site.tree, mount["link"], [each.written for each in tag.all("contact/collision")]
    links = list(dict.fromkeys(_holder(each, link, tree) for each in collisions or [""]))
    if not (links := [name for name in links if tree.links[name].collisions]):
        raise TagError(f"{link!r} has no <collision>, so nothing can touch it")
    if sum(len(tree.links[name].collisions) for name in links) > len(collisions):
        site.remark(f"it feels every collision shape of {', '.join(links)}")
    return Bumper(**mount, links=tuple(links))


TAG_READERS = [TagReader(BumperKeys, read_contact, ["contact"])]
