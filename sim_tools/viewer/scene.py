"""Everything in the 3D view."""

import numpy as np
import viser

from sim_core import Simulation
from sim_core.description.data import Floats
from sim_core.frames import Frame, Pose
from sim_core.sensors.lidar import LidarReading
from sim_tools.viewer.ground import Ground
from sim_tools.viewer.scenery import add_sky, choose_palette
from sim_tools.viewer.shapes import add_parts, link_parts

# Nodes are numbered rather than named, because viser reads a `/` in a name as a step down the tree.
ROOT = "/world"
POINT_SIZE = 0.035  # m
CAMERA_DIRECTION = np.array([-0.66, -0.66, 0.36])  # from the robot: behind it, to its right and above
CAMERA_DISTANCE = 5.5  # in radii of what it looks at

SensorKey = tuple[str, str]  # robot, sensor


def place(node: viser.FrameHandle, pose: Pose) -> None:
    node.position = pose.position
    node.wxyz = np.roll(pose.quaternion, 1)


class Scene:
    """To follow a robot, the world moves beneath a still camera. Moving the camera would fight the user's mouse."""

    def __init__(self, server: viser.ViserServer, sim: Simulation, frame: Frame) -> None:
        self._server, self._scene, self._sim = server, server.scene, sim
        self._palette = choose_palette(sim.world)
        self._root = self._scene.add_frame(ROOT, show_axes=False)
        self._scans = self._scene.add_frame(f"{ROOT}/scans", show_axes=False)
        self._scans_drawn: dict[SensorKey, int] = {}  # the step of each
        self._links: dict[tuple[str, str], viser.FrameHandle] = {}
        self._moving_objects: dict[str, viser.FrameHandle] = {}
        add_sky(self._scene, self._palette)
        self._add_robots(frame)
        terrain = sim.world.terrain
        self._ground = None if terrain is None or terrain.model == "dem" else Ground(self._scene, f"{ROOT}/ground", sim)
        self._add_objects(frame)
        self._grains = None
        if terrain is not None and terrain.grains is not None:
            from sim_tools.viewer.grains import Grains  # a world without grains does not compile their kernels

            self._grains = Grains(self._scene, f"{ROOT}/grains", sim)

    def _add_robots(self, frame: Frame) -> None:
        radii = []
        for name, robot in self._sim.robots.items():
            state = frame.robots[name]
            centre = self._locate(frame, name)
            radius = 0.05
            for link in robot.description.links:
                if parts := link_parts(link):
                    node = self._scene.add_frame(f"{ROOT}/links/{len(self._links)}", show_axes=False)
                    self._links[name, link.name] = node
                    add_parts(self._scene, node.name, parts)
                    reach = max(np.linalg.norm(mesh.vertices, axis=1).max() for _, mesh in parts)
                    radius = max(radius, np.linalg.norm(state.link_pose(link.name).position - centre) + reach)
            radii.append(radius)
        camera = self._server.initial_camera
        camera.position = CAMERA_DISTANCE * (radii[0] if radii else 1.5) * CAMERA_DIRECTION
        camera.look_at = (0.0, 0.0, 0.0)
        camera.fov = np.radians(50)
        if (terrain := self._sim.world.terrain) is not None:
            camera.far = max(camera.far, 3.0 * max(terrain.size))

    def _add_objects(self, frame: Frame) -> None:
        for index, item in enumerate(self._sim.world.objects):
            if item.lines_pit and self._ground is not None:  # which draws the pit, and would flicker on the kerbs
                continue
            node = self._scene.add_frame(f"{ROOT}/objects/{index}", show_axes=False)
            add_parts(self._scene, node.name, link_parts(item))
            place(node, frame.objects[item.name])
            if item.inertial is not None:
                self._moving_objects[item.name] = node

    def _locate(self, frame: Frame, robot: str) -> Floats:
        return frame.robots[robot].link_pose(self._sim.robots[robot].description.root).position

    def move_bodies(self, frame: Frame, followed: str | None) -> None:
        if followed is not None:
            self._root.position = -self._locate(frame, followed)
        states = frame.robots
        for (robot, link), node in self._links.items():
            place(node, states[robot].link_pose(link))
        for name, node in self._moving_objects.items():
            place(node, frame.objects[name])

    def draw_ground(self, frame: Frame, robot: str | None, colours: str, grain_colours: str) -> None:
        """When there is too much to draw, keeps the detail nearest to the robot."""
        focus = np.zeros(3) if robot is None else self._locate(frame, robot)
        if self._grains is not None:
            self._grains.update(focus, grain_colours)
        if self._ground is not None:
            self._ground.painter.colour_by(colours)
            self._ground.update(frame.step, focus)

    def draw_scans(self, scans: dict[SensorKey, Frame], visible: bool) -> None:
        self._scans.visible = visible
        for index, ((robot, sensor), frame) in enumerate(scans.items()):
            if visible and self._scans_drawn.get((robot, sensor)) != frame.step:
                self._scans_drawn[robot, sensor] = frame.step
                reading = frame.robots[robot].readings[sensor]
                assert isinstance(reading, LidarReading)
                self._scene.add_point_cloud(
                    f"{self._scans.name}/{index}",
                    reading.points(),
                    self._palette.lidar,
                    point_size=POINT_SIZE,
                    point_shape="circle",
                    point_shading="flat",
                    precision="float32",
                )
