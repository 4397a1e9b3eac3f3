"""The ruts, heaps and grains around each robot, as point clouds.

They are made and sent on a thread of their own, from the ground as it then is. That thread skips what it has no time
for, so neither a large cloud nor a slow subscriber holds up the frames, and through them the physics.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from sim_core.description import data
from sim_ros import messages, names
from sim_ros.bus import Bus, Topic
from sim_ros.grain_cloud import NearbyGrains
from sim_ros.settings import Settings

if TYPE_CHECKING:
    from sim_core.frames import Frame
    from sim_core.terrain.view import Terrain, Tile

POINT = np.dtype([("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("sinkage", "<f4"), ("soil", "u1")], align=True)
LEAST_CHANGE = 5e-4  # m; a cell nearer than this to the undisturbed surface is left out
FEWEST_PER_TILE = 32  # points; it bounds how many tiles a cloud can take
REPEAT = 5.0  # simulated seconds after which a cloud is sent again though nothing changed
POLL = 0.1  # s of wall time between looks for a new subscriber, who is answered during a pause too


class DeformedGround:
    """The disturbed cells nearest to a point. A tile is read again only after it has changed."""

    def __init__(self, terrain: Terrain, described: data.Terrain, most_points: int) -> None:
        from sim_core.tile_watch import TileWatch  # it loads numba, which faults in the settings need not wait for

        self._terrain, self._described, self._most_points = terrain, described, most_points
        self._watch = TileWatch(terrain)
        self._points: dict[Tile, NDArray[Any]] = {}

    def around(self, point: data.Floats, step: int) -> NDArray[Any]:
        for tile in self._watch.changed(step):
            self._points.pop(tile, None)
        kept, count = {}, 0
        for tile in self._watch.nearest(point, self._most_points // FEWEST_PER_TILE + 1):
            kept[tile] = self._points[tile] if tile in self._points else self._read(tile)
            count += len(kept[tile])
            if count >= self._most_points:
                break
        self._points = kept
        # Joined as bytes, since numpy would leave the padding between points unset.
        joined = b"".join(points.data for points in kept.values())
        return np.frombuffer(joined, POINT)[: self._most_points]

    def _read(self, tile: Tile) -> NDArray[Any]:
        cell = self._described.cell
        centres = cell * (np.arange(round(tile.size / cell)) + 0.5)
        x, y = np.meshgrid(tile.x + centres, tile.y + centres)
        z = self._terrain.height_without_pit(x, y)
        sinkage = self._terrain.undisturbed_height(x, y) - z
        moved = np.abs(sinkage) > LEAST_CHANGE  # false beyond the edge, where it is NaN
        moved &= ~self._terrain.over_grains(x, y)
        points = np.zeros(np.count_nonzero(moved), POINT)
        points["x"], points["y"], points["z"], points["sinkage"] = x[moved], y[moved], z[moved], sinkage[moved]
        points["soil"] = self._terrain.soil_index(x[moved], y[moved])
        return points


Source = DeformedGround | NearbyGrains


class Cloud:
    """One robot's topic or, in a world without robots, that of the ground about the origin."""

    def __init__(self, bus: Bus, settings: Settings, robot: data.Robot | None, name: str, rate: float) -> None:
        prefix, name = "", f"terrain/{name}"
        if robot is not None:
            prefix, name = names.frame_prefix(robot, settings), names.topic(robot, name)
        self.rate, self.due = rate, False
        self._bus, self._robot, self._frame_name = bus, robot, prefix + names.TERRAIN_FRAME
        self._topic = Topic(name, messages.PointCloud2.__msgtype__, latched=True)
        self._publish = bus.advertise(self._topic)
        self._listeners = 0
        self._sent, self._sent_at = b"", 0.0

    def update(self, ground: Source, frame: Frame, due: bool) -> None:
        before, self._listeners = self._listeners, self._bus.listeners(self._topic)
        joined = self._listeners > before  # what is latched may be old, and a volatile subscriber does not get it
        if not (joined or (due and self._listeners)):
            return
        robot = self._robot
        centre = np.zeros(3) if robot is None else frame.robots[robot.name].link_pose(robot.root).position
        points = ground.around(centre, frame.step)
        if joined or points.tobytes() != self._sent or frame.time >= self._sent_at + REPEAT:
            self._sent, self._sent_at = points.tobytes(), frame.time
            header = messages.Header(messages.stamp(frame.time_ns), self._frame_name)
            self._publish(messages.serialize(messages.point_cloud(header, points)), frame.time_ns)


class TerrainOutputs:
    """Make it before the bus starts, `start` it with the simulation's terrain, and close it before the bus."""

    def __init__(self, world: data.World, bus: Bus, settings: Settings) -> None:
        self._clouds: dict[Cloud, Callable[[Terrain], Source]] = {}
        described = world.terrain
        for robot in world.robots or (None,):
            if described is not None and described.soil is not None and settings.terrain_rate:
                cloud = Cloud(bus, settings, robot, "deformation", settings.terrain_rate)
                self._clouds[cloud] = partial(
                    DeformedGround, described=described, most_points=round(settings.terrain_points)
                )
            if described is not None and described.grains is not None and settings.grain_rate:
                cloud = Cloud(bus, settings, robot, "grains", settings.grain_rate)
                self._clouds[cloud] = partial(NearbyGrains, most_points=round(settings.grain_points))
        self._frame: Frame | None = None
        self._due = threading.Event()
        self._closing = False
        self._thread: threading.Thread | None = None
        self._failure: Exception | None = None

    def start(self, terrain: Terrain | None) -> None:
        if self._clouds and terrain is not None:
            grounds = [source(terrain) for source in self._clouds.values()]
            self._thread = threading.Thread(target=self._run, args=(grounds,), name="terrain", daemon=True)
            self._thread.start()

    def publish(self, frame: Frame) -> None:
        self._raise_failure()
        self._frame = frame
        for cloud in self._clouds:
            if frame.due(cloud.rate):
                cloud.due = True
                self._due.set()

    def abandon(self) -> None:
        """Begin no more clouds, not even at `close`."""
        self._frame = None

    def close(self) -> None:
        """Sends the ground as the run left it."""
        self._closing = True
        self._due.set()
        if self._thread is not None:
            self._thread.join()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure is not None:
            failure, self._failure = self._failure, None
            raise failure

    def _run(self, grounds: list[Source]) -> None:
        try:
            last = False
            while not last:
                if self._due.wait(POLL):
                    self._due.clear()
                last = self._closing
                for cloud, ground in zip(self._clouds, grounds, strict=True):
                    if due := cloud.due:
                        cloud.due = False
                    if (frame := self._frame) is not None:
                        cloud.update(ground, frame, due or last)
        except Exception as failure:
            self._failure = failure
