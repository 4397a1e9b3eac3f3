"""Every type of sensor, found among the modules of this package; and the sensors that a world file adds to a robot."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from importlib import import_module
from operator import or_
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import Field, GetPydanticSchema, WrapValidator

from ..data import Robot, Sensor
from ..errors import Place
from ..geometry.spatial import Tree, transform
from ..schema.fields import WrongKeyError, not_available
from .camera import Camera
from .common import SensorKeys, Site, TagReader
from .lens import MOST_PIXELS

MOST_WORLD_PIXELS = 8 * MOST_PIXELS
MOST_WORLD_RAYS = 2**24  # of all but cameras
_MODULES = [import_module(f".{file.stem}", __package__) for file in sorted(Path(__file__).parent.glob("[a-z]*.py"))]
_TYPES = {
    get_args(keys.model_fields["type"].annotation)[0]: keys
    for module in _MODULES
    for keys in vars(module).values()
    if isinstance(keys, type(SensorKeys)) and issubclass(keys, SensorKeys) and "type" in keys.model_fields
}
KEYS: dict[str, type[SensorKeys]] = dict(sorted(_TYPES.items()))  # by the type's name
TAG_READERS: list[TagReader] = [reader for module in _MODULES for reader in getattr(module, "TAG_READERS", ())]


def _by_type(given: Any, union: Callable[[Any], SensorKeys]) -> SensorKeys:
    """The union would put the type into the path of an error, where the file has no such key."""
    if not isinstance(given, dict):
        return union(given)
    if "type" not in given:
        raise WrongKeyError("type", f"is required: one of {', '.join(KEYS)}")
    if (name := str(given["type"])) not in KEYS:
        raise WrongKeyError("type", not_available(name, KEYS))
    return KEYS[name].model_validate(given)


_UNION: Any = Annotated[reduce(or_, KEYS.values()), Field(discriminator="type"), WrapValidator(_by_type)]
SensorEntry = Annotated[SensorKeys, GetPydanticSchema(lambda _, handler: handler(_UNION))]


def build_sensors(
    entries: Sequence[SensorKeys], described: Sequence[Sensor], tree: Tree, step_rate: float, place: Place
) -> tuple[Sensor, ...]:
    """An entry replaces any described sensor whose name, topic or frame it takes."""
    sensors: dict[str, Sensor] = {}
    for index, keys in enumerate(entries):
        here = place / index
        name, link = keys.name or keys.usual_name, keys.link or tree.root
        rate = keys.rate or min(keys.usual_rate, step_rate)
        here.require_new(name, sensors, "sensor")
        if name in tree.links:
            raise (here / "name").error(f"{name!r} is a link, and a sensor's name is its own frame; choose another")
        (here / "link").require(link, tree.links, "the robot has no link {}")
        if rate > step_rate * (1 + 1e-9):
            raise (here / "rate").error(
                f"{rate:g} Hz is above the step rate of {step_rate:g} Hz; lower it, or shorten the timestep"
            )
        origin, rate = transform(keys.position, keys.rpy), min(rate, step_rate)
        mount = {"name": name, "link": link, "origin": origin, "rate": rate, "latency": keys.latency}
        sensors[name] = keys.build(mount, Site(tree, step_rate, here))
    kept = (sensor for sensor in described if sensors.keys().isdisjoint((sensor.name, sensor.topic, sensor.frame)))
    return (*kept, *sensors.values())


def require_few_rays(robots: Iterable[Robot], place: Place) -> None:
    """Each sensor may be at work on a reading at once, so their sum bounds the memory."""
    sensors = [sensor for robot in robots for sensor in robot.sensors]
    cameras = [sensor for sensor in sensors if isinstance(sensor, Camera)]
    if (pixels := sum(camera.lens.width * camera.lens.height for camera in cameras)) > MOST_WORLD_PIXELS:
        raise place.error(
            f"the world's {len(cameras)} cameras have {pixels:,} pixels in all, and may have {MOST_WORLD_PIXELS:,}. "
            "Lower their width and height, or leave a description's out with `ignore_tags: [sensors]`."
        )
    if (rays := sum(sensor.rays for sensor in sensors if not isinstance(sensor, Camera))) > MOST_WORLD_RAYS:
        raise place.error(
            f"the world's lidars, radars and rangers have {rays:,} rays in all, and may have {MOST_WORLD_RAYS:,}. "
            "Lower their `samples` and `channels`, or raise their `ray_spacing_deg`."
        )
