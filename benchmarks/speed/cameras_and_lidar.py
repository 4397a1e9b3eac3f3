"""A camera's frame beside MuJoCo's renderer on Mesa's software driver, and rays beside mj_multiRay, on one core.

MuJoCo is given the same relief and the same shapes, but has no ruts, textures or noise. Its renderer needs Debian's
libosmesa6, and draws with shadows from a map of 1024 pixels a side and no multisampling, which is its quickest.
"""

import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import trimesh
import yaml
from scipy.spatial.transform import Rotation

from benchmarks.sensors.camera_trials import DISTORTION, TRIPOD
from benchmarks.speed.table import Row, race
from benchmarks.worlds import Keys, build_world
from sim_core import Simulation
from sim_core.api.simulation import engine_of
from sim_core.description import data
from sim_core.sensors.rays.scenes import Layer, scenery_of

DUNES = Path(__file__).parents[2] / "worlds" / "dunes.yaml"
SIDE, POINTS, RELIEF = 50.0, 257, 3.0  # m, points along a side, and m
MOST_ERROR = 1e-4  # m, between the two engines' ranges
FRAME = 1 / 30  # s

VGA = {"type": "camera", "rate": 1 / FRAME, "width": 640, "height": 480, "outputs": ["colour", "depth"]}
AHEAD = {"position": [0.5, 0, 0.7], "rpy": [0, 0.25, 0]}
BEHIND = {"position": [-0.5, 0, 0.7], "rpy": [0, 0.45, math.pi]}
FLAWS = {"distortion": DISTORTION, "vignetting": 4, "mosaic": True, "full_well": 6000, "read_noise": 3}
VIEWS = {
    "looking ahead": AHEAD,
    "looking back along the ruts": BEHIND,
    "looking straight down at ruts": {"position": [-1, 0, 0.8], "rpy": [0, 1.4, math.pi]},
    "chasing the rover, 90° wide": {"position": [-2.5, 1, 1.3], "rpy": [0, 0.4, -0.4], "horizontal_fov_deg": 90},
    "from 15 m up": {"position": [-10, 0, 15], "rpy": [0.2, 0.8, 0]},
    "looking back, with every flaw": BEHIND | FLAWS | {"depth_noise": 0.002},
    "looking back, 160 x 120": BEHIND | {"width": 160, "height": 120},
    "looking back, 1280 x 720": BEHIND | {"width": 1280, "height": 720, "horizontal_fov_deg": 90},
}


def in_mujoco(sim: Simulation, layer: Layer) -> mujoco.MjSpec:
    """The world as it stands, with a body for each shape, since mj_multiRay culls body by body."""
    spec, kinds = mujoco.MjSpec(), mujoco.mjtGeom
    if terrain := sim.world.terrain:
        heights, (rows, columns) = terrain.heights - terrain.heights.min(), terrain.heights.shape
        size = [*(0.5 * np.array(terrain.size)), rise := heights.max() or 1.0, 1.0]
        spec.add_hfield(name="ground", nrow=rows, ncol=columns, size=size, userdata=heights.ravel() / rise)
        spec.worldbody.add_geom(type=kinds.mjGEOM_HFIELD, hfieldname="ground", pos=[0, 0, terrain.heights.min()])
    shapes, poses = scenery_of(engine_of(sim).assembly, layer).shapes, sim.frame().scene(layer).placed.array
    for number, (shape, pose) in enumerate(zip(shapes, poses, strict=True)):
        turn = np.roll(Rotation.from_matrix(pose["rotation"].T).as_quat(), 1)
        geom = spec.worldbody.add_body(pos=pose["position"], quat=turn).add_geom(contype=0, conaffinity=0)
        geom.type = getattr(kinds, f"mjGEOM_{shape.kind.upper()}")
        if shape.kind == "mesh":
            corners = np.ravel(trimesh.load(shape.file).triangles if shape.file else shape.triangles)
            mesh = spec.add_mesh(name=str(number), uservert=corners, userface=np.arange(len(corners) // 3))
            mesh.inertia, geom.meshname = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL, str(number)
        else:
            geom.size = 0.5 * np.array(shape.size) if shape.kind == "box" else [shape.radius, 0.5 * shape.length, 0]
    return spec


def compiled(spec: mujoco.MjSpec) -> tuple[mujoco.MjModel, mujoco.MjData]:
    state = mujoco.MjData(model := spec.compile())
    mujoco.mj_kinematics(model, state)
    mujoco.mj_comPos(model, state)
    mujoco.mj_camlight(model, state)
    return model, state


def on_dunes(sensor: Keys, **keys: Any) -> Simulation:
    """The rover of `dunes`, which has left 2.4 m of ruts and is still driving."""
    world = yaml.safe_load(DUNES.read_text())
    rover = world.pop("robots")[0] | {"name": "robot", "sensors": [sensor | {"name": "sensor"}]}
    sim = Simulation(build_world(robot=rover, **world | keys))
    sim.robots["robot"].command_twist(0.6, 0.1)
    sim.step(4000)
    return sim


def reader_of(sim: Simulation, *fields: str) -> Callable[[], Any]:
    """What steps to the sensor's next reading, and takes some fields from it."""
    sensor = sim.robots["robot"].sensors["sensor"]
    steps = math.ceil(1 / (sensor.description.rate * sim.world.timestep) - 1e-9)

    def read() -> Any:
        sim.step(steps)
        reading = sensor.read()
        for field in fields:
            getattr(reading, field)
        return reading

    return read


@contextmanager
def painter_of(sim: Simulation, seen: Any) -> Iterator[Callable[[], Any] | None]:
    """What has MuJoCo draw a reading's view, and read colour and depth. None if Mesa's driver is missing."""
    os.environ.update(LP_NUM_THREADS="0", PYOPENGL_PLATFORM="osmesa")
    try:
        from mujoco.osmesa import GLContext
    except (ImportError, AttributeError, OSError):
        yield None
        return
    spec = in_mujoco(sim, "visuals")
    sun = np.array(sim.world.sun.direction)
    width, height = seen.lens.width, seen.lens.height
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=-sun, pos=30 * sun, castshadow=True)
    turn = np.roll(Rotation.from_matrix(seen.rotation * [1, -1, -1]).as_quat(), 1)
    spec.worldbody.add_camera(
        pos=seen.position, quat=turn, fovy=math.degrees(2 * math.atan(0.5 * height / seen.lens.fy))
    )
    spec.visual.quality.shadowsize, spec.visual.quality.offsamples, spec.visual.map.znear = 1024, 0, 0.002
    spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
    (model, state), camera, window = compiled(spec), mujoco.MjvCamera(), GLContext(width, height)
    window.make_current()
    scene = mujoco.MjvScene(model, 1000)
    context = mujoco.MjrContext(model, 100)
    view = mujoco.MjrRect(0, 0, width, height)
    camera.type, camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    colour, depth = np.empty((height, width, 3), np.uint8), np.empty((height, width), np.float32)

    def paint() -> Any:
        window.make_current()
        mujoco.mjv_updateScene(model, state, mujoco.MjvOption(), None, camera, mujoco.mjtCatBit.mjCAT_ALL, scene)
        mujoco.mjr_render(view, scene, context)
        mujoco.mjr_readPixels(colour, depth, view, context)
        return colour

    yield paint
    context.free()
    window.free()


def camera_row(work: str, camera: Keys, **world: Any) -> Row:
    """Our time includes the steps from one frame to the next."""
    sim = on_dunes(VGA | camera, **world)
    read = reader_of(sim, "colour", "depth")
    with painter_of(sim, read()) as paint:
        ours, *theirs = race(read, *filter(None, [paint]), rounds=3)
    limit = None if "width" in camera else FRAME
    return Row(work, ours, theirs[0] if theirs else None, "MuJoCo on Mesa", goal=2.0, limit=limit)


def hills(points: int) -> data.Floats:
    """From 0 to RELIEF, in numbers that single precision holds exactly, since MuJoCo keeps them so."""
    random, (y, x) = np.random.default_rng(0), np.meshgrid(*2 * [np.linspace(0.0, SIDE, points)], indexing="ij")
    waves = [(random.normal(size=2) / length, random.uniform(0, 7), length) for length in np.geomspace(0.3, 10, 24)]
    heights = sum(length * np.sin(way[0] * x + way[1] * y + phase) for way, phase, length in waves)
    return RELIEF * ((heights - heights.min()) / np.ptp(heights)).astype(np.float32).astype(float)


def yard(boxes: int, points: int = POINTS) -> data.World:
    random, terrain = np.random.default_rng(1), data.Terrain((SIDE, SIDE), hills(points))
    ground, objects = Simulation(data.World("yard", terrain=terrain)).terrain, []
    for number in range(boxes):
        x, y = random.uniform(-0.45 * SIDE, 0.45 * SIDE, 2)
        size = random.uniform(0.3, 1.5, 3) * min(200 / boxes, 1) ** 0.5
        shape, turn = data.Geometry("box", np.eye(4), tuple(size)), Rotation.from_rotvec(random.normal(size=3))
        objects.append(data.Object(f"box_{number}", (shape,), None, (x, y, ground.height(x, y)), turn.as_matrix()))
    return data.World("yard", terrain=terrain, objects=tuple(objects))


def hills_as_mesh(folder: Path, points: int = POINTS) -> data.World:
    y, x = np.meshgrid(*2 * [np.linspace(-SIDE / 2, SIDE / 2, points)], indexing="ij")
    least = np.arange(points * points).reshape(points, points)[:-1, :-1].ravel()
    faces = np.vstack([least[:, None] + [0, 1, points + 1], least[:, None] + [0, points + 1, points]])
    trimesh.Trimesh(np.stack([x, y, hills(points)], axis=-1).reshape(-1, 3), faces).export(folder / f"{points}.ply")
    shape = data.Geometry("mesh", np.eye(4), file=folder / f"{points}.ply")
    return data.World("mesh", objects=(replace(data.Object("hills", (), None, (0.0, 0.0, 0.0)), visuals=(shape,)),))


def fan(channels: int, samples: int, lowest_deg: float, highest_deg: float) -> data.Floats:
    around, up = np.meshgrid(
        np.linspace(-math.pi, math.pi, samples, endpoint=False) + 1e-3,
        np.radians(np.linspace(lowest_deg, highest_deg, channels)),
        indexing="ij",
    )
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1).reshape(-1, 3)


def caster_of(
    peer: tuple[mujoco.MjModel, mujoco.MjData], origin: data.Floats, rays: data.Floats
) -> Callable[[], data.Floats]:
    ranges, geoms, flat = np.zeros(len(rays)), np.zeros(len(rays), np.int32), rays.ravel()

    def cast() -> data.Floats:
        mujoco.mj_multiRay(*peer, origin, flat, None, 1, -1, geoms, ranges, None, len(rays), 100.0)
        return ranges

    return cast


def ray_rows(place: str, world: data.World, origin: data.Floats, fans: dict[str, data.Floats]) -> Iterator[Row]:
    sim = Simulation(world)
    peer = compiled(in_mujoco(sim, "visuals"))
    for name, rays in fans.items():

        def cast(rays: data.Floats = rays) -> data.Floats:
            sim.step(0)  # so that the scene is built anew
            return sim.cast_rays(origin, rays, 100.0, sees="visuals").distances

        theirs = caster_of(peer, origin, rays)
        if np.abs(np.nan_to_num(cast(), posinf=-1.0) - theirs()).max() > MOST_ERROR:
            raise SystemExit(f"The engines' ranges differ on {place}, for {name}.")
        own, other = race(cast, theirs, rounds=3)
        yield Row(f"`cast_rays` on {place}: {name}", own, other, goal=4.0)


def growth_row(ground: str, build: Callable[[int], data.World], rays: data.Floats) -> Row:
    sims = [Simulation(build(points)) for points in (math.ceil((POINTS - 1) * math.sqrt(10)) + 1, POINTS)]
    many, few = race(*(partial(sim.cast_rays, (0.3, 0.2, RELIEF), rays, sees="visuals") for sim in sims), rounds=3)
    return Row(f"`cast_rays` on {ground} of 1.3 million triangles", many, few, "a tenth as many", goal=0.5)


def lidar_row(work: str, sim: Simulation) -> Row:
    """Our time includes the steps from one scan to the next, less as many steps with no reading."""
    read = reader_of(sim)
    scan, steps = read(), round(1 / (sim.robots["robot"].sensors["sensor"].description.rate * sim.world.timestep))
    rays = scan.directions.reshape(-1, 3) @ scan.rotations[-1].T
    theirs = caster_of(compiled(in_mujoco(sim, "collisions")), scan.positions[-1].copy(), rays)
    ours, stepping, peer = race(read, lambda: sim.step(steps), theirs, rounds=3)
    return Row(f"lidar, {work}", ours - stepping, peer, goal=4.0)


def on_post(world: data.World, origin: data.Floats, lidar: Keys) -> Simulation:
    sensor = {"type": "lidar", "name": "sensor", "rate": 100, "position": origin.tolist(), "noise": 0.01, **lidar}
    return Simulation(replace(world, timestep=0.01, robots=build_world(robot=TRIPOD | {"sensors": [sensor]}).robots))


def lidar_rows() -> Iterator[Row]:
    boxes, level, steep = yard(200), fan(16, 1800, -15, 15), fan(64, 512, -60, 0)
    origin = np.array([0.3, 0.2, Simulation(boxes).terrain.height(0.3, 0.2) + 1.0])
    strewn = np.random.default_rng(2).normal(size=(10_000, 3))
    fans = {"16 x 1800 within 15° of level": level, "64 x 512 down to 60°": steep}
    others = {
        "8 x 1024 that graze": fan(8, 1024, -4, 0),
        "10,000 in no order": strewn / np.linalg.norm(strewn, axis=1)[:, None],
    }
    yield from ray_rows("hills with 200 boxes", boxes, origin, fans | others)
    yield from ray_rows("hills with 3,000 boxes", yard(3000), origin, {"32 x 256 down to 30°": fan(32, 256, -30, 5)})
    yield growth_row("a heightfield", partial(yard, 0), steep)
    with tempfile.TemporaryDirectory() as folder:
        yield from ray_rows(
            "a mesh of 131,072 triangles", hills_as_mesh(Path(folder)), origin, {"64 x 512 down to 60°": steep}
        )
        yield growth_row("a mesh", partial(hills_as_mesh, Path(folder)), steep)
    for work, lidar in {
        "360 x 1": {"samples": 360},
        "16 x 1800": {"channels": 16, "samples": 1800, "vertical_fov_deg": [-15, 15]},
        "64 x 512 down to 60°": {"channels": 64, "samples": 512, "vertical_fov_deg": [-60, 0]},
        "128 x 2048": {"channels": 128, "samples": 2048, "vertical_fov_deg": [-22.5, 22.5]},
    }.items():
        yield lidar_row(f"{work}, on hills with 200 boxes", on_post(boxes, origin, lidar))
    swept = {"type": "lidar", "channels": 16, "samples": 1800, "vertical_fov_deg": [-15, 15], "sweep": True}
    yield lidar_row(
        "16 x 1800, swept as the rover drives on `dunes`", on_dunes(swept | {"position": [0, 0, 0.9], "noise": 0.01})
    )


def rows(_robots: Path | None) -> Iterator[Row]:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # and so one thread
    for view, camera in VIEWS.items():
        yield camera_row(f"colour and depth on `dunes`, {view}", camera)
    yield camera_row(
        "colour and depth on `dunes`, looking back, with the sun 12° up", BEHIND, sun={"elevation_deg": 12}
    )
    yield from lidar_rows()
