"""One step's Jacobians, beside MuJoCo's forward differences, and a trajectory's gradient."""

from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np

from benchmarks import scenes
from benchmarks.derivatives import GROUND, drive_gradient, rover_on
from benchmarks.engine import Grouser
from benchmarks.mujoco_peer import MuJoCo
from benchmarks.scenes import Scene
from benchmarks.speed.table import Row, race
from benchmarks.worlds import Keys, say_skipped
from sim_core import Batch, Simulation

MOMENTS, APART = 8, 0.051  # and the seconds between them


def _beside_mujoco(name: str, scene: Scene, goal: float | None = None) -> Row:
    """The mean of some moments after the scene has played."""
    ours, peer, costs = Grouser(scene.world), MuJoCo(scene.world), []
    model, size = peer.model, 2 * peer.model.nv
    a, b = np.zeros((size, size)), np.zeros((size, model.nu))
    for engine in (ours, peer):
        scene.play(engine)
    for _ in range(MOMENTS):
        jobs = ours.sim.linearise, lambda: mujoco.mjd_transitionFD(model, peer.state, 1e-6, False, a, b, None, None)
        costs.append(race(*jobs, rounds=3, seconds=0.003))
        for engine in (ours, peer):
            engine.run(APART)
    own, theirs = np.mean(costs, axis=0)
    return Row(f"{name}, `linearise`", own, theirs, goal=goal)


def _alone(name: str, sim: Simulation) -> Row:
    sim.step(300)
    return Row(f"{name}, `linearise`", race(sim.linearise)[0])


def _in_a_batch(scene: Scene, count: int) -> Row:
    batch = Batch([scene.world] * count)
    batch.step(300)
    return Row(f"Go2, `linearise` for each of a batch of {count}", race(batch.linearise)[0] / count)


def _gradient(name: str, terrain: Keys) -> Row:
    sim = rover_on(terrain)
    return Row(f"a rover {name}, `gradient` of 1.6 s by 16 commands", race(lambda: drive_gradient(sim), rounds=3)[0])


def rows(robots: Path | None) -> Iterator[Row]:
    if robots:
        yield _beside_mujoco("Go2", scenes.go2(robots), goal=4.0)
        yield _beside_mujoco("H1", scenes.h1(robots), goal=4.0)
        yield _beside_mujoco("UR5e", scenes.ur5e(robots), goal=2.0)
        yield _in_a_batch(scenes.go2(robots), 64)
        yield _beside_mujoco("Husky", scenes.husky(robots))
        yield _alone("Husky on sand with 2 cm cells", Simulation(scenes.husky(robots, scenes.SAND).world))
    else:
        say_skipped("the robots")
    for count in (1, 30):
        yield _beside_mujoco(f"{count} scattered {'body' if count == 1 else 'bodies'}", scenes.scattered(count))
    yield _alone("the cart-pole", Simulation.from_file("pendulum"))
    yield _alone("the four-bar linkage, by whole steps", Simulation.from_file("four_bar"))
    yield _gradient("on rigid ground", GROUND)
    yield _gradient("on sand", {"soil": "dry_sand", "cell": 0.04})
