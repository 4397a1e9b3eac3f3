"""What every type of sensor has: its common keys, and the way that it is read from SDF's tags."""

from abc import abstractmethod
from collections.abc import Callable, Collection
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import AfterValidator, Field

from ..data import Sensor
from ..errors import Place
from ..files.tags import Tag, TagError
from ..geometry.spatial import Tree
from ..schema.fields import ZERO, Section, SensorName, Text, Vector, ascending, count

MOST_SENSORS = 64
LONGEST_LATENCY = 2.0  # s
LIGHT_SPEED = 299_792_458.0  # m/s

Mount = dict[str, Any]  # the fields of `Sensor` itself
Sees = Literal["collisions", "visuals"]
Remark = Callable[[str], None]  # notes something that a reader assumed


def _spanning(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[1] - pair[0] < 1e-3:
        raise ValueError(f"the farthest must be at least 1 mm beyond the nearest, {pair[0]:g}")
    return pair


Distances = Annotated[tuple[Annotated[float, Field(ge=0, le=1e5)], ...], count(2), AfterValidator(ascending)]
Span = Annotated[Distances, AfterValidator(_spanning)]


class Site(NamedTuple):
    """The robot that a sensor is built for, and the entry's place in the world file."""

    tree: Tree
    step_rate: float  # Hz
    place: Place


class SensorKeys(Section):
    usual_name: ClassVar[str]
    usual_rate: ClassVar[float]  # Hz

    name: SensorName | None = Field(default=None, description="Its topic and frame. Left out: after its type.")
    link: Text | None = Field(default=None, description="Left out: the root link.")
    position: Vector = Field(default=ZERO, description="In the link's frame.")
    rpy: Vector = Field(default=ZERO, description="Roll, pitch and yaw, in the link's frame.")
    rate: float | None = Field(default=None, ge=1e-3, description="Hz. Left out: what is usual for its type.")
    latency: float = Field(default=0.0, ge=0, le=LONGEST_LATENCY, description="From a sample to its delivery, in s.")

    @abstractmethod
    def build(self, mount: Mount, site: Site) -> Sensor: ...


def refuse_keys(keys: SensorKeys, site: Site, reason: str, *names: str) -> None:
    """For the common keys that mean nothing to a type."""
    for name in names:
        if name in keys.model_fields_set:
            raise (site.place / name).error(f"{reason}; leave this key out")


class TagSite(NamedTuple):
    """The robot whose description has a sensor."""

    tree: Tree
    carrier: str  # the link or joint that the tags name
    remark: Remark


class ModelPlugin(NamedTuple):
    """A plug-in of the whole model that stands for a sensor, with no <sensor>."""

    pattern: str  # as `Tag.is_plugin` takes it
    carrier_tag: str
    topic_tag: str
    usual_topic: str
    remapped: tuple[str, ...] = ()  # the names by which a remapping knows its topic


class TagReader(NamedTuple):
    """A module of this package lists its own as TAG_READERS."""

    keys: type[SensorKeys]  # of its type, for the usual name and rate
    read: Callable[[Tag, Mount, TagSite], Sensor]
    types: Collection[str] = ()  # of <sensor type="...">
    when: Callable[[Tag], object] | None = None  # it then takes the tag from a reader that has no condition
    in_joint: bool = False
    plugin: ModelPlugin | None = None


def require_range(nearest: float, farthest: float) -> None:
    if nearest >= farthest:
        raise TagError(f"its range, from {nearest:g} to {farthest:g} m, is empty")
