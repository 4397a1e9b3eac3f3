"""Every type of sensor."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any, get_args

from pydantic import Field, WrapValidator

from ..data import Robot, Sensor
from ..errors import Place, suggest
from ..geometry.spatial import Tree, transform
from ..schema.fields import WrongKeyError
from .barometer import BarometerKeys
from .bumper import BumperKeys
from .camera import Camera, CameraKeys
from .common import SensorKeys, Site
from .encoder import EncoderKeys
from .force_torque import ForceTorqueKeys
from .gnss import GnssKeys
from .imu import ImuKeys
from .lens import MOST_PIXELS
from .lidar import LidarKeys
from .magnetometer import MagnetometerKeys
from .radar import RadarKeys
from .ranger import InfraredKeys, SonarKeys
from .rfid import RfidKeys

AnyKeys = (
    BarometerKeys
    | BumperKeys
    | CameraKeys
    | EncoderKeys
    | ForceTorqueKeys
    | GnssKeys
    | ImuKeys
    | InfraredKeys
    | LidarKeys
    | MagnetometerKeys
    | RadarKeys
    | RfidKeys
    | SonarKeys
)
KEYS: dict[str, type[SensorKeys]] = {
    name: keys for keys in get_args(AnyKeys) for name in get_args(keys.model_fields["type"].annotation)
}


def _by_type(given: Any, union: Callable[[Any], SensorKeys]) -> SensorKeys:
    """The union would put the type into the path of an error, where the file has no such key."""
    if not isinstance(given, dict):
        return union(given)
    if "type" not in given:
        raise WrongKeyError("type", f"is required: one of {', '.join(KEYS)}")
    if (name := str(given["type"])) not in KEYS:
        raise WrongKeyError("type", f"{name!r} is not available. {suggest(name, KEYS)}")
    return KEYS[name].model_validate(given)


SensorEntry = Annotated[AnyKeys, Field(discriminator="type"), WrapValidator(_by_type)]

MOST_WORLD_PIXELS = 8 * MOST_PIXELS
MOST_WORLD_RAYS = 2**24  # of all but cameras


def build_sensors(
    entries: Sequence[SensorKeys], described: Sequence[Sensor], tree: Tree, step_rate: float, place: Place
) -> tuple[Sensor, ...]:
    """An entry replaces any described sensor whose name, topic or frame it takes."""
    sensors: dict[str, Sensor] = {}
    for index, keys in enumerate(entries):
        here = place / index
        name, link, rate = (
            keys.name or keys.usual_name,
            keys.link or tree.root,
            keys.rate or min(keys.usual_rate, step_rate),
        )
        if name in sensors:
            raise (here / "name").error(f"another sensor is named {name!r}; give each its own name")
        if name in tree.links:
            raise (here / "name").error(f"{name!r} is a link, and a sensor's name is its own frame; choose another")
        if link not in tree.links:
            raise (here / "link").error(f"the robot has no link {link!r}. {suggest(link, tree.links)}")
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
