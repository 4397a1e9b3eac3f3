"""A twin that follows a log."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from sim_core.description.data import Floats
from sim_tools.logs import Log
from sim_tools.twin.feed import TICK, Feed, Followed
from sim_tools.twin.twin import Twin

FIELDS = ("position", "velocity", "effort")
ANGLES = ("roll", "pitch", "yaw")

Events = Iterator[tuple[float, Callable[[], None]]]


def _rows(log: Log, columns: list[str], needed: list[str]) -> tuple[Floats, Floats]:
    """At every time at which one of the columns has a value; the others, and any that is missing, are NaN."""
    found = {name: log[name] for name in columns if name in log or name in needed}
    times = np.unique(np.concatenate([[], *(samples.times for samples in found.values())]))
    rows = np.full((len(times), len(columns)), np.nan)
    for name, samples in found.items():
        rows[np.searchsorted(times, samples.times), columns.index(name)] = samples.values
    return times, rows


def _vectors(log: Log, columns: list[str], needed: list[str]) -> tuple[Floats, Floats]:
    """The rows that are whole. A column that is missing is zero."""
    times, rows = _rows(log, columns, needed)
    rows[:, [name not in log for name in columns]] = 0.0
    whole = ~np.isnan(rows).any(axis=1)
    return times[whole], rows[whole]


def _joints(log: Log, topic: str, joints: list[str], tell: Callable[..., None], needed: list[str]) -> Events:
    columns = [f"{topic}/{joint}/{field}" for field in FIELDS for joint in joints]
    needed = [f"{topic}/{joint}/velocity" for joint in needed if f"{topic}/{joint}/position" not in log]
    for time, row in zip(*_rows(log, columns, needed), strict=True):
        positions, velocities, efforts = (dict(zip(joints, part, strict=True)) for part in row.reshape(3, -1))
        yield time, partial(tell, time=time, positions=positions, velocities=velocities, efforts=efforts)


def _poses(log: Log, topic: str, feed: Feed) -> Events:
    columns = [f"{topic}/{field}" for field in ("position/x", "position/y", "position/z", *ANGLES)]
    for time, row in zip(*_vectors(log, columns, [*columns[:2], columns[-1]]), strict=True):
        yield time, partial(feed.pose, time, row[:3], Rotation.from_euler("xyz", row[3:]).as_quat())


def _tilts(log: Log, topic: str, feed: Feed) -> Events:
    columns = [f"{topic}/{angle}" for angle in ANGLES]
    for time, row in zip(*_vectors(log, columns, columns[:2]), strict=True):
        yield time, partial(feed.tilt, time, Rotation.from_euler("xyz", row).as_quat())


def _twists(log: Log, topic: str, feed: Feed) -> Events:
    for time, row in zip(
        *_vectors(log, [f"{topic}/{x}" for x in ("linear/x", "angular/z", "linear/y")], []), strict=True
    ):
        yield time, partial(feed.twist, row[0], row[1], row[2], time)


def follow_log(twin: Twin, log: Log) -> Iterator[float]:
    """Feed the twin and update it. Yields the log's time after each update. A missing column is a DescriptionError."""
    vehicle, feed = twin.vehicle, twin.feed
    topics = Followed(*(name.lstrip("/") for name in Followed.of(vehicle.robot, twin.settings)))
    needed = [vehicle.joints[index] for index in (*vehicle.wheels, *vehicle.steering)]
    sources = [
        _joints(log, topics.joints, vehicle.joints, feed.joints, needed),
        _poses(log, topics.pose, feed),
        _twists(log, topics.twist, feed),
        _joints(log, topics.joint_commands, vehicle.joints, feed.joint_command, []),
        *([_tilts(log, topics.imu, feed)] if topics.imu else []),
    ]
    due = -np.inf
    for time, tell in heapq.merge(*sources, key=lambda event: event[0]):
        tell()
        if time >= due:
            twin.update()
            due = time + 0.99 * TICK
            yield float(time)
