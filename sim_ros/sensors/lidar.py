"""A lidar's topic: a scan, or a cloud as a maker's driver lays it out."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description.sensors.lidar import Lidar
from sim_ros import messages
from sim_ros.messages import Message
from sim_ros.sensors.channels import Channel, header

if TYPE_CHECKING:
    from sim_core.sensors.lidar import LidarReading

BRIGHTEST = 255.0
SIGNAL_RANGE = 10.0  # m, at which an Ouster's signal is taken to equal its reflectivity
MOST_SIGNAL = 65535.0

# velodyne_pointcloud's PointcloudXYZIRT, which has no padding
VELODYNE = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("intensity", "<f4"), ("ring", "<u2"), ("time", "<f4")])


def ouster_point(ring: str) -> np.dtype[Any]:
    """ouster_ros::Point. PCL matches a field by its type too, and LIO-SAM and FAST-LIO keep the older one-byte ring."""
    return np.dtype(
        {
            "names": ["x", "y", "z", "intensity", "t", "reflectivity", "ring", "ambient", "range"],
            "formats": ["<f4", "<f4", "<f4", "<f4", "<u4", "<u2", ring, "<u2", "<u4"],
            "offsets": [0, 4, 8, 16, 20, 24, 26, 28, 32],
            "itemsize": 48,
        }
    )


def velodyne_points(reading: "LidarReading", axes: NDArray[np.float32]) -> NDArray[Any]:
    """The returns alone, in the order of their times. `axes` is (3, rays): the directions, channel by channel."""
    channels, samples = reading.ranges.shape
    turns, rings = np.divmod(np.flatnonzero(np.isfinite(reading.ranges[:, ::-1].T)), channels)
    columns = samples - 1 - turns
    rays = rings * samples + columns
    points, ranges = np.empty(len(rays), VELODYNE), reading.ranges.take(rays)
    for name, axis in zip("xyz", axes, strict=True):
        points[name] = axis.take(rays) * ranges
    points["intensity"] = np.minimum(reading.intensities.take(rays), BRIGHTEST)
    points["ring"], points["time"] = rings, reading.offsets.take(columns)
    return points


def ouster_points(reading: "LidarReading", axes: NDArray[np.float32], with_nan: bool) -> NDArray[Any]:
    """Every ray, as (channels, samples), with the highest channel and the earliest sample first."""
    points = np.zeros(reading.ranges.shape, ouster_point("<u2" if with_nan else "u1"))
    like_reading, returned = points[::-1, ::-1], np.isfinite(reading.ranges)
    ranges = np.where(returned, reading.ranges, 0.0)
    lengths = np.where(returned, ranges, np.nan) if with_nan else ranges
    for name, axis in zip("xyz", axes, strict=True):
        like_reading[name] = axis.reshape(ranges.shape) * lengths
    signal = reading.intensities * np.square(SIGNAL_RANGE / np.maximum(ranges, 1e-3))
    like_reading["intensity"] = np.minimum(signal, MOST_SIGNAL)
    like_reading["reflectivity"] = np.rint(np.minimum(reading.intensities, BRIGHTEST))
    like_reading["t"] = np.rint(np.minimum(reading.offsets * 1e9, np.iinfo(np.uint32).max))
    like_reading["range"] = np.rint(ranges * 1e3)
    points["ring"] = np.arange(len(points))[:, None]
    return points


def channels(sensor: Lidar, frame: str) -> list[Channel]:
    axes = np.ascontiguousarray(sensor.directions().reshape(-1, 3).T, np.float32)
    is_timed = sensor.sample_interval > 0.0 and sensor.samples > 1

    def scan(reading: "LidarReading") -> Message:
        return messages.LaserScan(
            header=header(reading.time, frame),
            angle_min=sensor.first_angle,
            angle_max=sensor.first_angle + (sensor.samples - 1) * sensor.angle_step,
            angle_increment=sensor.angle_step,
            time_increment=sensor.sample_interval,
            scan_time=1.0 / sensor.rate,
            range_min=sensor.min_range,
            range_max=sensor.max_range,
            ranges=reading.ranges[0].astype(np.float32),
            intensities=reading.intensities[0].astype(np.float32),
        )

    def cloud(reading: "LidarReading") -> Message:
        with_nan = sensor.layout == "ouster_nan"
        points = (
            velodyne_points(reading, axes) if sensor.layout == "velodyne" else ouster_points(reading, axes, with_nan)
        )
        is_dense = not with_nan or bool(np.isfinite(reading.ranges).all())
        message = messages.point_cloud(header(reading.time, frame), points, is_dense)
        if not is_timed:  # KISS-ICP divides by the span of the times, if there are any
            message.fields = [field for field in message.fields if field.name not in ("time", "t")]
        return message

    def build(reading: "LidarReading") -> Message | None:
        """At time zero no sweep has been made, and its stamp would be that of the first true one."""
        if is_timed and not reading.offsets.any():
            return None
        return cloud(reading) if sensor.layout else scan(reading)

    return [Channel(sensor.topic or sensor.name, messages.PointCloud2 if sensor.layout else messages.LaserScan, build)]
