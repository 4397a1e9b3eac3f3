"""Trials of the camera against a lidar, OpenCV and closed forms. Each returns what it measured."""

import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from benchmarks.worlds import Keys, build_world
from sim_core import Simulation
from sim_core.description.data import Floats
from sim_ros.sensors.camera import channels

TRIPOD = {"urdf": '<robot name="tripod"><link name="world"/></robot>', "position": [0, 0, 0]}
ROVER = {"description": "package://grouser/urdf/skid_rover.urdf.xacro"}
DUNES = {"height": 1.3, "wavelength": 18, "direction_deg": 25, "lee_deg": 18, "irregularity": 0.4, "seed": 13}
DISTORTION = [-0.25, 0.08, 0.002, -0.001, 0.0]
CORNERS = 9, 6  # of the chessboard
SQUARE = 0.05  # m


def on_tripod(camera: Keys, **world: Any) -> Simulation:
    """Each step takes a picture."""
    sensors = [{"type": "camera", "rate": 100, **camera}]
    return Simulation(build_world(robot=TRIPOD | {"sensors": sensors}, timestep=0.01, **world))


def picture(sim: Simulation) -> Any:
    return sim.robots["robot"].sensors["camera"].read()


def rutted(camera: Keys, *others: Keys, seconds: float = 3.0, **world: Any) -> Simulation:
    """A rover that has backed away over sand, and so looks at its own ruts."""
    camera = {"type": "camera", "position": [0.4, 0, 0.6], "rpy": [0, 0.3, 0], **camera}
    terrain = {"soil": "dry_sand", "size": [48, 48]} | world.pop("terrain", {})
    rover = ROVER | {"position": [4, 0], "sensors": [camera, *others]}
    sim = Simulation(build_world(robot=rover, terrain=terrain, **world))
    sim.robots["robot"].command_twist(-0.7, 0.1)
    sim.step(100 * round(10 * seconds))
    return sim


def gaps_to_lidar(width: int, seconds: float) -> Floats:
    """How far [m] the depth image lies from each lidar point in view, going by the messages and the frames alone."""
    import cv2

    lens = {"intrinsics": [0.8 * width, 0.83 * width, 0.52 * width, 0.36 * width], "distortion": DISTORTION}
    camera = {"outputs": ["depth"], "width": width, "height": width * 3 // 4, **lens}
    fan = {"channels": 16, "samples": 120, "vertical_fov_deg": [-30, -3], "horizontal_fov_deg": 60, "sweep": False}
    lidar = {"type": "lidar", "name": "lidar", "position": [0.42, 0.03, 0.57], **fan}
    objects = [{"box": [0.6, 0.6, 0.6], "position": [6, 0.7], "rpy": [0, 0, 0.5]}, {"sphere": 0.4, "position": [6, -1]}]
    robot = rutted(camera, lidar, seconds=seconds, objects=objects, terrain={"dunes": DUNES}).robots["robot"]
    sensor = robot.sensors["camera"]
    depth_topic, info_topic = (
        each for each in channels(sensor.description, "camera") if "compressed" not in each.topic
    )
    image, info = depth_topic.build(sensor.read()), info_topic.build(sensor.read())

    link, optical = robot.link_pose(sensor.description.link), sensor.description.origin @ depth_topic.frame[1]
    points = Rotation.from_quat(link.quaternion).inv().apply(robot.sensors["lidar"].read().points() - link.position)
    points = (points - optical[:3, 3]) @ optical[:3, :3]
    u, v = cv2.projectPoints(points, np.zeros(3), np.zeros(3), info.k.reshape(3, 3), info.d)[0][:, 0].T
    seen = (u > 0) & (u < info.width - 1) & (v > 0) & (v < info.height - 1)
    nearness = 1 / image.data.view("<f4").reshape(image.height, image.width)  # which is linear across a plane
    return np.abs(1 / np.maximum(map_coordinates(nearness, [v[seen], u[seen]], order=1), 1e-9) - points[seen, 2])


class Calibration(NamedTuple):
    boards: int  # that were found
    residual: float  # pixels, RMS
    offset: Floats  # pixels, the corners' mean from where the true lens and poses put them
    intrinsics: Floats  # fx, fy, cx, cy
    distortion: Floats
    sample: Any  # one of the images


def calibrate(width: int, intrinsics: list[float], views: int, supersampling: int) -> Calibration:
    """OpenCV's, from chessboards seen through DISTORTION with vignetting, a mosaic and noise."""
    import cv2

    flaws = {"distortion": DISTORTION, "vignetting": 2, "mosaic": True, "full_well": 8000, "read_noise": 5}
    camera = {"width": width, "height": width * 3 // 4, "intrinsics": intrinsics, "supersampling": supersampling}
    squares = np.pad(np.indices((CORNERS[1] + 1, CORNERS[0] + 1)).sum(axis=0) % 2, 1, constant_values=1)
    with tempfile.TemporaryDirectory() as folder:
        Image.fromarray(np.uint8(30 + 210 * squares)).save(file := Path(folder) / "board.png")
        size = [0.002, SQUARE * squares.shape[1], SQUARE * squares.shape[0]]
        board = {"name": "board", "box": size, "position": [1, 0, 0], "texture": str(file)}
        # Gamma would move a blurred edge towards its dark side.
        sim = on_tripod(camera | flaws | {"gamma": 1}, objects=[board], sun={"azimuth_deg": 270, "elevation_deg": 10})

    random, found, offsets = np.random.default_rng(1), [], []
    grid = np.float32([(SQUARE * i, SQUARE * j, 0) for j in range(CORNERS[1]) for i in range(CORNERS[0])])
    on_board = (grid - grid.mean(axis=0))[:, [2, 0, 1]] - [size[0] / 2, 0, 0]
    for view in range(views):
        turn = math.tau * view / views
        place = random.uniform(0.7, 0.85) * np.array([1, 0.3 * math.cos(turn), 0.23 * math.sin(turn)])
        tilt = Rotation.from_rotvec([random.uniform(-0.15, 0.15), 0.5 * math.sin(3 * turn), 0.5 * math.cos(3 * turn)])
        sim.objects["board"].set_state(position=place, quaternion=tilt.as_quat())
        sim.step()
        grey = cv2.cvtColor(picture(sim).colour, cv2.COLOR_RGB2GRAY)
        if (result := cv2.findChessboardCorners(grey, CORNERS))[0]:
            window, until = (width // 100,) * 2, (cv2.TERM_CRITERIA_COUNT, 30, 0)
            found.append(cv2.cornerSubPix(grey, result[1], window, (-1, -1), until))
            true = (place + tilt.apply(on_board))[:, [1, 2, 0]] * [-1, -1, 1]
            true = cv2.projectPoints(true, np.zeros(3), np.zeros(3), picture(sim).lens.matrix, np.array(DISTORTION))[0]
            offsets.append((found[-1] - true).mean(axis=(0, 1)))  # in whichever order OpenCV lists them
    residual, k, d, *_ = cv2.calibrateCamera(
        [grid] * len(found), found, grey.shape[::-1], None, None, flags=cv2.CALIB_FIX_K3
    )
    fitted = k[[0, 1, 0, 1], [0, 1, 2, 2]]
    return Calibration(len(found), residual, np.mean(offsets, axis=0), fitted, d.ravel(), picture(sim).colour)


def photon_transfer(side: int, full_well: float, read_noise: float, exposures: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation, in electrons, of an evenly lit white wall at each exposure."""
    means, deviations = [], []
    for exposure in exposures.tolist():
        gain = max(0.4 / exposure, 1.0)  # so that eight bits resolve the noise
        chip = {"gamma": 1, "full_well": full_well, "read_noise": read_noise, "exposure": exposure, "gain": gain}
        wall = {"box": [0.1, 10, 10], "position": [1, 0, 0], "colour": [1, 1, 1]}
        sun = {"azimuth_deg": 270, "elevation_deg": 0, "brightness": 1.35, "sky_light": 0}
        image = picture(on_tripod({"width": side, "height": side, **chip}, objects=[wall], sun=sun)).colour
        electrons = image * (full_well / gain / 255)
        means.append(electrons.mean())
        deviations.append(electrons.std())
    return np.array(means), np.array(deviations)


def shadow_misses(side: int, azimuth: float, elevation: float) -> tuple[int, int]:
    """Of a ball over flat ground: how many pixels of ground lie in its shadow, and how many are on the wrong side."""
    centre, radius = np.array([0.2, -0.1, 0.8]), 0.3
    camera = {"width": side, "height": side, "position": [0, 0, 6], "rpy": [0, math.pi / 2, 0], "gamma": 1}
    sun = {"azimuth_deg": azimuth, "elevation_deg": elevation, "sky_light": 0}
    ball = {"sphere": radius, "position": centre.tolist()}
    reading = picture(on_tripod(camera, terrain={}, objects=[ball], sun=sun))
    # Looking straight down, the top of the image is east and its right is south.
    rows, columns = (np.indices((side, side)) - (side - 1) / 2) * 12 * math.tan(math.pi / 6) / side
    offsets = centre - np.dstack([-rows, -columns, np.zeros_like(rows)])
    bearing, height = math.radians(azimuth), math.radians(elevation)
    to_sun = [math.cos(height) * math.sin(bearing), math.cos(height) * math.cos(bearing), math.sin(height)]
    shaded = np.linalg.norm(np.cross(offsets, to_sun), axis=2) < radius
    ground = reading.depth > 5.99
    return int((shaded & ground).sum()), int((shaded != (reading.colour.max(axis=2) == 0))[ground].sum())
