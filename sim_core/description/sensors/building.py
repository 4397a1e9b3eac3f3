"""The sensors that a world file adds to a robot."""

from collections.abc import Sequence

from ..data import Sensor
from ..errors import Place, suggest
from ..spatial import Tree, transform
from .common import SensorKeys, Site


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
