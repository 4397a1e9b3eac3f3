"""A bumper, or any other sensor of contact on links."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from ..data import Sensor
from ..errors import suggest
from ..schema.fields import Noise, Text, shorthand
from .common import Mount, SensorKeys, Site, listed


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
    usual_name: ClassVar[str] = "bumper"
    usual_rate: ClassVar[float] = 50.0

    type: Literal["bumper"]
    feels: Annotated[tuple[Text, ...], shorthand(str | tuple[str, ...], listed)] = Field(
        default=(), description="Links. Left out: its own."
    )
    threshold: float = Field(default=0.0, ge=0, le=1e9, description="The load that closes its switch, in N.")
    noise: Noise = Field(default=0.0, description="Standard deviation of each part of the force, in N.")

    def build(self, mount: Mount, site: Site) -> Bumper:
        links, place = (
            tuple(dict.fromkeys(self.feels or [mount["link"]])),
            site.place / ("feels" if self.feels else "link"),
        )
        solid = [name for name, link in site.tree.links.items() if link.collisions]
        for link in links:
            if link not in solid:
                problem = f"{link!r} has no <collision>" if link in site.tree.links else f"there is no link {link!r}"
                raise place.error(f"{problem}, so nothing can touch it. {suggest(link, solid)}")
        return Bumper(**mount, links=links, threshold=self.threshold, noise=self.noise)
