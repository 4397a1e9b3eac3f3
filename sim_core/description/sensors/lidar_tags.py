"""A lidar from SDF's <sensor>."""

import math
from collections.abc import Callable

from ..gazebo_tags import Tag, TagError
from .common import Mount
from .lidar import MOST_CHANNELS, MOST_RAYS, MOST_SAMPLES, Lidar, spread_channels
from .noise_tags import deviation, plugin_noise

VELODYNE_PLUGIN = "rosvelodyne"


def read_lidar(tag: Tag, mount: Mount, remark: Callable[[str], None]) -> Lidar:
    """Defaults are those of SDF's lidar.sdf. The first and last rays lie at the two angles."""
    if not (lidar := tag.find("lidar", "ray")):
        raise TagError("it has no <lidar> or <ray>")
    samples, channels = _count(lidar, "horizontal", 640), _count(lidar, "vertical", 1)
    if not (1 <= samples <= MOST_SAMPLES and 1 <= channels <= MOST_CHANNELS and samples * channels <= MOST_RAYS):
        limits = f"1 to {MOST_CHANNELS} channels of 1 to {MOST_SAMPLES:,}, and at most {MOST_RAYS:,} in all"
        raise TagError(f"it has {channels:,} x {samples:,} rays; a lidar has {limits}")
    first, last, *vertical = (
        lidar.number(f"scan/{fan}/{end}_angle", least=-most, most=most) or 0.0
        for fan, most in (("horizontal", 6.3), ("vertical", 1.571))
        for end in ("min", "max")
    )
    if first > last:
        raise TagError(f"its <min_angle>, {first:g}, is above its <max_angle>")
    housing, farthest = (lidar.number(f"range/{end}", least=0, most=1e5) or 0.0 for end in ("min", "max"))
    nearest, plugins = housing, tag.peek("plugin")
    for plugin in (each for each in plugins if each.is_plugin(VELODYNE_PLUGIN)):
        nearest = max(nearest, plugin.number("min_range", least=0) or 0.0)
        farthest = min(farthest, plugin.number("max_range", least=0) or math.inf)
    if nearest >= farthest:
        raise TagError(f"its range, from {nearest:g} to {farthest:g} m, is empty")
    if channels > 1 and not any(plugin.is_plugin("gazeboros") for plugin in plugins):
        mount = mount | {"topic": f"{mount['topic']}/points"}  # as gz-sensors' GpuLidarSensor names its cloud
    if is_cloud := _gives_cloud(plugins, channels, remark):
        remark("a sweep, with a time on each point, where Gazebo casts every ray at once")
    return Lidar(
        **mount,
        samples=samples,
        first_angle=first if samples > 1 else (first + last) / 2,
        angle_step=(last - first) / (samples - 1) if samples > 1 else 0.0,
        elevations=spread_channels(channels, *sorted(vertical)),
        layout="velodyne" if is_cloud else None,
        sweep=is_cloud,
        sees="visuals" if tag.get("type").startswith("gpu_") else "collisions",
        min_range=nearest,
        max_range=farthest,
        housing=housing,
        noise=((0.0, max(deviation(lidar, "noise"), plugin_noise(tag))),),
    )


def _count(lidar: Tag, fan: str, default: int) -> int:
    samples = lidar.number(f"scan/{fan}/samples", least=int(default > 1), most=MOST_SAMPLES) or default
    if samples == 1:
        lidar.find(f"scan/{fan}/resolution")
        return 1
    return round(samples * (lidar.number(f"scan/{fan}/resolution", least=0, most=100) or 1))


def _gives_cloud(plugins: list[Tag], channels: int, remark: Callable[[str], None]) -> bool:
    cloud = channels > 1
    for plugin in plugins:
        wanted = plugin.text("output_type")
        if plugin.is_plugin("rosblocklaser"):
            wanted = "sensor_msgs/PointCloud"
        cloud = cloud or "PointCloud" in wanted or plugin.is_plugin(VELODYNE_PLUGIN)
        given = "PointCloud2" if cloud else "LaserScan"
        if wanted and not wanted.endswith(given):
            remark(f"sensor_msgs/{given}, in place of {wanted}")
    return cloud
