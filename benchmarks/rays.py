"""The ray caster beside MuJoCo's mj_multiRay, on one thread, and its cost as a mesh grows."""

import argparse
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from sim_core import Simulation
from sim_core.description import data

SIDE, POINTS, RELIEF, BOXES = 50.0, 257, 3.0, 200
LEAST_RATIO, MOST_GROWTH, MOST_ERROR = 1.5, 2.0, 1e-4


def quickest(*calls: Callable[[], object], rounds: int) -> list[float]:
    """The least seconds of each call, taken in turns."""
    least = [math.inf] * len(calls)
    for _ in range(rounds):
        for index, call in enumerate(calls):
            start = time.perf_counter()
            call()
            least[index] = min(least[index], time.perf_counter() - start)
    return least


def hills(points: int) -> data.Floats:
    """From 0 to RELIEF, in numbers that single precision holds exactly, since MuJoCo keeps them so."""
    random, (y, x) = np.random.default_rng(0), np.meshgrid(*2 * [np.linspace(0.0, SIDE, points)], indexing="ij")
    waves = [(random.normal(size=2) / length, random.uniform(0, 7), length) for length in np.geomspace(0.3, 10, 24)]
    heights = sum(length * np.sin(way[0] * x + way[1] * y + phase) for way, phase, length in waves)
    return RELIEF * ((heights - heights.min()) / np.ptp(heights)).astype(np.float32).astype(float)


def fan(channels: int, samples: int, lowest_deg: float, highest_deg: float) -> data.Floats:
    around, up = np.meshgrid(
        np.linspace(-math.pi, math.pi, samples, endpoint=False) + 1e-3,
        np.radians(np.linspace(lowest_deg, highest_deg, channels)),
        indexing="ij",
    )
    return np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1).reshape(-1, 3)


def yard(points: int, boxes: int) -> Simulation:
    random, terrain = np.random.default_rng(1), data.Terrain((SIDE, SIDE), hills(points))
    ground, objects = Simulation(data.World("yard", terrain=terrain)).terrain, []
    for number in range(boxes):
        (x, y), size = random.uniform(-0.45 * SIDE, 0.45 * SIDE, 2), random.uniform(0.3, 1.5, 3)
        shape, turn = data.Geometry("box", np.eye(4), tuple(size)), Rotation.from_rotvec(random.normal(size=3))
        objects.append(data.Object(f"box_{number}", (shape,), None, (x, y, ground.height(x, y)), turn.as_matrix()))
    return Simulation(data.World("yard", terrain=terrain, objects=tuple(objects)))


def in_mujoco(world: data.World) -> tuple[mujoco.MjModel, mujoco.MjData]:
    spec = mujoco.MjSpec()
    size, heights = [SIDE / 2, SIDE / 2, RELIEF, 1.0], world.terrain.heights / RELIEF
    spec.add_hfield(name="ground", nrow=POINTS, ncol=POINTS, size=size, userdata=heights.ravel())
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="ground")
    for thing in world.objects:
        quaternion = np.roll(Rotation.from_matrix(thing.rotation).as_quat(), 1)
        body = spec.worldbody.add_body(pos=thing.position, quat=quaternion)  # mj_multiRay culls body by body
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=0.5 * np.array(thing.collisions[0].size))
    model = spec.compile()
    state = mujoco.MjData(model)
    mujoco.mj_forward(model, state)
    return model, state


def beside_mujoco(rounds: int) -> bool:
    sim, passed = yard(POINTS, BOXES), True
    model, state = in_mujoco(sim.world)
    origin = np.array([0.3, 0.2, sim.terrain.height(0.3, 0.2) + 1.0])
    print(
        "| Rays | Grouser, million a second | MuJoCo | Ratio | Hit | Largest difference, m |\n|---|---|---|---|---|---|"
    )
    for name, rays in {
        "16 x 1800, +-15 deg": fan(16, 1800, -15, 15),
        "64 x 512, -60 to 0 deg": fan(64, 512, -60, 0),
    }.items():
        theirs, geoms = np.zeros(len(rays)), np.zeros(len(rays), np.int32)

        def ours(rays: data.Floats = rays) -> data.Floats:
            sim.step(0)  # so that the scene is built anew
            return sim.cast_rays(origin, rays, 100.0, threads=1).distances

        arguments = model, state, origin, rays.ravel(), None, 1, -1, geoms, theirs, None, len(rays), 100.0
        own, peer = quickest(ours, lambda arguments=arguments: mujoco.mj_multiRay(*arguments), rounds=rounds)
        error = np.abs(np.where(np.isfinite(ours()), ours(), -1.0) - theirs).max()
        rates = f"{1e-6 * len(rays) / own:.2f} | {1e-6 * len(rays) / peer:.3f}"
        print(f"| {name} | {rates} | {peer / own:.1f} | {np.mean(theirs >= 0):.0%} | {error:.1g} |")
        passed &= peer / own >= LEAST_RATIO and error < MOST_ERROR
    return passed


def as_mesh(points: int, folder: Path) -> Simulation:
    y, x = np.meshgrid(*2 * [np.linspace(-SIDE / 2, SIDE / 2, points)], indexing="ij")
    least = np.arange(points * points).reshape(points, points)[:-1, :-1].ravel()
    faces = np.vstack([least[:, None] + [0, 1, points + 1], least[:, None] + [0, points + 1, points]])
    trimesh.Trimesh(np.stack([x, y, hills(points)], axis=-1).reshape(-1, 3), faces).export(folder / f"{points}.ply")
    shape = data.Geometry("mesh", np.eye(4), file=folder / f"{points}.ply")
    thing = data.Object("hills", (), None, (0.0, 0.0, 0.0))
    return Simulation(data.World("mesh", objects=(replace(thing, visuals=(shape,)),)))


def growth(rounds: int) -> bool:
    rays, origin, passed = fan(64, 512, -60, 0), (0.3, 0.2, RELIEF), True
    print("\n| Ground | Triangles | ns a ray | Ten times as many | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, build in {"heightfield": lambda n: yard(n, 0), "mesh": lambda n: as_mesh(n, Path(folder))}.items():
            sims = [build(points) for points in (POINTS, math.ceil((POINTS - 1) * math.sqrt(10)) + 1)]
            calls = [lambda sim=sim: sim.cast_rays(origin, rays, sees="visuals", threads=1) for sim in sims]
            few, many = (1e9 * seconds / len(rays) for seconds in quickest(*calls, rounds=rounds + 1))
            print(f"| {name} | {2 * (POINTS - 1) ** 2:,} | {few:.0f} | {many:.0f} | {many / few:.2f} |")
            passed &= many / few < MOST_GROWTH
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    return 0 if beside_mujoco(rounds) & growth(rounds) else 1


if __name__ == "__main__":
    raise SystemExit(main())
