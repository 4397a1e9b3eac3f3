"""The sensors that a world file adds to a robot, and how many rays a world's may have."""

from collections.abc import Iterable, Sequence

from ..data import Robot, Sensor
from ..errors import Place, suggest
from ..spatial import Tree, transform
from .camera import Camera
from .common import SensorKeys, Site
from .lens import MOST_PIXELS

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
