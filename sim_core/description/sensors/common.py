"""The keys that every sensor has."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AfterValidator, Field

from ..data import Sensor
from ..errors import Place
from ..geometry.spatial import Tree
from ..schema.fields import ZERO, Section, SensorName, Text, Vector, ascending, count

MOST_SENSORS = 64
LONGEST_LATENCY = 2.0  # s

Mount = dict[str, Any]  # the fields of `Sensor` itself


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
    position: Vector = ZERO
    rpy: Vector = ZERO
    rate: float | None = Field(default=None, ge=1e-3, description="Hz. Left out: what is usual for its type.")
    latency: float = Field(default=0.0, ge=0, le=LONGEST_LATENCY, description="From a sample to its delivery, in s.")

    @abstractmethod
    def build(self, mount: Mount, site: Site) -> Sensor: ...


def listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def refuse_keys(keys: SensorKeys, site: Site, reason: str, *names: str) -> None:
    """For the common keys that mean nothing to a type."""
    for name in names:
        if name in keys.model_fields_set:
            raise (site.place / name).error(f"{reason}; leave this key out")
