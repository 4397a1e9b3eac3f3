"""The sensors that a world file adds to a robot."""

import math
from collections.abc import Sequence

from .data import Imu, Lidar
from .errors import Place, suggest
from .sensor_schema import ImuKeys, LidarKeys
from .spatial import Tree, transform

DEFAULTS = {"imu": ("imu", 100.0), "lidar": ("scan", 10.0)}  # name and rate, by type


def build_sensors(
    entries: Sequence[ImuKeys | LidarKeys], described: Sequence[Imu | Lidar], tree: Tree, step_rate: float, place: Place
) -> tuple[Imu | Lidar, ...]:
    """An entry replaces any described sensor whose name, topic or frame it takes."""
    sensors: dict[str, Imu | Lidar] = {}
    for index, keys in enumerate(entries):
        here = place / index
        usual_name, usual_rate = DEFAULTS[keys.type]
        name, link, rate = keys.name or usual_name, keys.link or tree.root, keys.rate or min(usual_rate, step_rate)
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
        mount = (name, link, transform(keys.position, keys.rpy), min(rate, step_rate))
        if isinstance(keys, ImuKeys):
            sensors[name] = Imu(*mount, keys.accelerometer_noise, keys.gyroscope_noise)
        else:
            first_angle, angle_step = fan(keys)
            sensors[name] = Lidar(
                *mount,
                samples=keys.samples,
                first_angle=first_angle,
                angle_step=angle_step,
                elevation=math.radians(sum(keys.vertical_fov_deg) / 2),
                min_range=keys.range[0],
                max_range=keys.range[1],
                noise=keys.noise,
            )
    kept = (sensor for sensor in described if sensors.keys().isdisjoint((sensor.name, sensor.topic, sensor.frame)))
    return (*kept, *sensors.values())


def fan(keys: LidarKeys) -> tuple[float, float]:
    """The first ray's angle and the step. A full turn stops one step short, since its ends are the same ray."""
    first, last = map(math.radians, keys.horizontal_fov_deg)
    if math.isclose(last - first, math.tau):
        return first, math.tau / keys.samples
    if keys.samples == 1:
        return (first + last) / 2, 0.0
    return first, (last - first) / (keys.samples - 1)
