"""Sonars and infrared rangers from SDF's <sensor>. Like Gazebo's, they hear a surface at any angle."""

import math
from collections.abc import Callable

from ..gazebo_tags import Tag, TagError
from ..spatial import transform
from .common import Mount
from .infrared import Infrared
from .lidar_tags import read_lidar
from .ranger import Ranger, cone
from .sonar import Sonar

RANGE_PLUGIN = "rosrange"
RINGS = 12  # of rays in a cone
DOWN_Z = transform((0.0, 0.0, 0.0), (0.0, math.pi / 2, 0.0))


def read_sonar(tag: Tag, mount: Mount, remark: Callable[[str], None]) -> Sonar:
    """Defaults are those of SDF's sonar.sdf. Gazebo's cone lies along -z, and a Range's along x."""
    nearest, farthest, radius = (
        usual if (given := tag.number(f"sonar/{name}", least=0, most=1e5)) is None else given
        for name, usual in (("min", 0.0), ("max", 1.0), ("radius", 0.5))
    )
    if nearest >= farthest:
        raise TagError(f"its range, from {nearest:g} to {farthest:g} m, is empty")
    if (geometry := tag.text("sonar/geometry") or "cone") not in ("cone", "sphere"):
        raise TagError(f"its <geometry> is {geometry[:80]!r}, not cone or sphere")
    width = math.tau if geometry == "sphere" else 2.0 * math.atan2(radius, farthest)
    return Sonar(
        **mount | {"origin": mount["origin"] @ DOWN_Z},
        directions=cone(width, 0.5 * width / RINGS or 1.0),
        field_of_view=width,
        min_range=nearest,
        max_range=farthest,
    )


def range_plugin(tag: Tag) -> Tag | None:
    """The plug-in of a ray sensor that asks for a sensor_msgs/Range."""
    for plugin in tag.peek("plugin"):
        if plugin.is_plugin(RANGE_PLUGIN) or any(
            each.written.endswith("/Range") for each in plugin.peek("output_type")
        ):
            return plugin
    return None


def read_ray_ranger(plugin: Tag, tag: Tag, mount: Mount, _remark: Callable[[str], None]) -> Ranger:
    """The nearest of its rays. Defaults are those of gazebo_ros_range and of gazebo_ros_ray_sensor."""
    fan, is_old = read_lidar(tag, mount, lambda _remark: None), plugin.is_plugin(RANGE_PLUGIN)
    radiation = plugin.text("radiation", "radiation_type").lower() or ("ultrasound" if is_old else "infrared")
    if radiation not in ("ultrasound", "infrared"):
        raise TagError(f"its radiation is {radiation[:80]!r}, not ultrasound or infrared")
    spread = max((fan.samples - 1) * fan.angle_step, fan.elevations[-1] - fan.elevations[0])
    return (Sonar if radiation == "ultrasound" else Infrared)(
        **mount,
        directions=fan.directions().reshape(-1, 3),
        field_of_view=plugin.number("fov", least=0, most=6.3) or spread or 0.05 * is_old,
        min_range=fan.min_range,
        max_range=fan.max_range,
        noise=fan.noise[0][1],
        sees=fan.sees,
    )
