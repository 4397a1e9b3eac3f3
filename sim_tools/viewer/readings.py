"""Clouds and camera images in the page. Their rays are cast on a thread of their own, so the bodies move meanwhile."""

import itertools
from typing import Any

import numpy as np
import viser
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.sensors.camera import Camera
from sim_core.sensors.frame import Frame
from sim_core.sensors.imaging.labels import false_colours
from sim_tools.viewer.colouring import Rgb
from sim_tools.viewer.section import Context, Section
from sim_tools.viewer.widgets import display

SensorKey = tuple[str, str]  # robot, sensor

MOST_POINTS = 40_000  # in the page, shared equally by its clouds
POINT_SIZE = 0.035  # m
DEPTH_COLOUR: Rgb = (40, 190, 150)
LARGEST_IMAGE = 480, 480  # pixels
NO_CAMERA = "none"


def thinned(points: Floats, most: int) -> Floats:
    """At random, since every nth point of a scan would make stripes."""
    return points if len(points) <= most else points[np.random.default_rng(0).choice(len(points), most, replace=False)]


def picture(reading: Any, output: str) -> NDArray[np.uint8]:
    """Depth runs from red at the nearest to blue at the farthest, and is black where there is none."""
    if output == "colour":
        pixels = reading.colour
    elif output == "segmentation":
        pixels = false_colours(reading.labels)
    elif output == "normals":
        pixels = np.nan_to_num(127.5 * (1.0 + reading.normals * (1, -1, -1))).astype(np.uint8)
    else:
        pixels, valid = np.zeros((*reading.depth.shape, 3), np.uint8), np.isfinite(reading.depth) & (reading.depth > 0)
        if len(scale := np.log(reading.depth[valid])):
            pixels[valid] = colormaps["turbo_r"]((scale - scale.min()) / max(np.ptp(scale), 0.1), bytes=True)[:, :3]
    image = Image.fromarray(np.ascontiguousarray(pixels))
    image.thumbnail(LARGEST_IMAGE)
    return np.asarray(image)


class SensorFolder(Section):
    """Their place in the panel."""

    tab = "Robot"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        context.sensors = context.gui.add_folder("Sensors", visible=False)


class Readings:
    """Every lidar's cloud, and one camera's image and depth."""

    def __init__(
        self, server: viser.ViserServer, folder: viser.GuiFolderHandle, parent: str, lidar_colour: Rgb
    ) -> None:
        self._scene, self._parent, self._lidar_colour = server.scene, parent, lidar_colour
        self._folder = folder
        with folder:
            self._lidar = server.gui.add_checkbox("Lidar points", True)
            self._camera = server.gui.add_dropdown("Camera", [NO_CAMERA])
            self._depth = server.gui.add_checkbox("Depth points", False, visible=False)
            self._image = server.gui.add_image(np.zeros((1, 1, 3), np.uint8), format="jpeg", visible=False)
        self._world: data.World | None = None
        self._views: dict[str, tuple[SensorKey, str]] = {}  # by their names in the list: a camera and its output
        self._lidars: list[SensorKey] = []
        self._clouds: dict[SensorKey, tuple[Frame, viser.PointCloudHandle]] = {}
        self._pictured: tuple[Frame, str] | None = None
        self._numbers = itertools.count()

    def draw(self, world: data.World, latest: dict[SensorKey, Frame]) -> None:
        """`latest` has the last frame in which each sensor delivered."""
        if world is not self._world:
            self._offer(world)
        wanted, choice = self._lidars * self._lidar.value, self._camera.value
        key, output = self._views.get(choice, (None, ""))
        if key is not None and (frame := latest.get(key)) is not None:
            reading = frame.robots[key[0]].readings[key[1]]
            self._depth.visible = bool({"depth", "points"} & {*reading.outputs})
            wanted += [key] * (self._depth.visible and self._depth.value)
            if self._pictured != (frame, choice):
                self._pictured, self._image.image = (frame, choice), picture(reading, output)
        self._image.visible = key in latest
        self._draw_clouds({key: latest[key] for key in wanted if key in latest})

    def _offer(self, world: data.World) -> None:
        sensors = {(robot.name, sensor.name): sensor for robot in world.robots for sensor in robot.sensors}
        had_cameras, self._world = bool(self._views), world
        self._lidars = [key for key, sensor in sensors.items() if sensor.type == "lidar"]
        self._views = {
            f"{key[0]}/" * (len(world.robots) > 1) + f"{key[1]}: {output}": (key, output)
            for key, sensor in sensors.items()
            if isinstance(sensor, Camera)
            for output in ("depth" if output == "points" else output for output in sensor.outputs)
        }
        self._camera.options = [*self._views, NO_CAMERA]
        if not had_cameras:
            display(self._camera, self._camera.options[0])
        self._lidar.visible, self._camera.visible = bool(self._lidars), bool(self._views)
        self._folder.visible = bool(self._lidars or self._views)

    def _draw_clouds(self, frames: dict[SensorKey, Frame]) -> None:
        for key in self._clouds.keys() - frames.keys():
            self._clouds.pop(key)[1].remove()
        for key, frame in frames.items():
            drawn, node = self._clouds.get(key, (None, None))
            if drawn is not frame:
                node = self._scene.add_point_cloud(
                    f"{self._parent}/{next(self._numbers)}" if node is None else node.name,
                    thinned(frame.robots[key[0]].readings[key[1]].points(), MOST_POINTS // len(frames)),
                    self._lidar_colour if key in self._lidars else DEPTH_COLOUR,
                    point_size=POINT_SIZE,
                    point_shape="circle",
                    point_shading="flat",
                    precision="float32",
                )
                self._clouds[key] = frame, node
