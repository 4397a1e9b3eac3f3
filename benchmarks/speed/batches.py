"""A batch beside `mujoco.rollout`, and what its worlds and its other calls cost.

Both engines get a control for every step, which changes every 20 ms, and record the state after every step.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import mujoco
import mujoco.rollout
import numpy as np

from benchmarks import scenes
from benchmarks.engine import Grouser
from benchmarks.mujoco_peer import MuJoCo
from benchmarks.speed.steps import AGREEMENT, ROBOTS
from benchmarks.speed.table import Row, race
from benchmarks.worlds import say_skipped
from sim_core import Batch
from sim_core.batch.scaling import Scaler
from sim_core.description import data, load_world
from sim_core.host.memory import memory_in_use

PERIOD = 20  # steps
MANY = 4096

Script = list[tuple[dict[str, float] | None, dict[str, float] | None]]
Run = Callable[[], data.Floats]  # which gives the last world's joint positions at the end


def script_of(scene: scenes.Scene, seconds: float) -> Script:
    """The first commands that a scene gives."""
    script: Script = []

    class Listener(Grouser):
        def command(self, positions: dict | None = None, velocities: dict | None = None) -> None:
            script.append((positions, velocities))
            super().command(positions, velocities)

    scene.play(Listener(scene.world))
    return script[: round(seconds / (PERIOD * scene.world.timestep))]


def ours(world: data.World, script: Script, count: int, threads: int, steps: int) -> Run:
    batch, sequences = Batch([world] * count, threads), {}
    for term, rows in zip(("positions", "velocities"), zip(*script, strict=True), strict=True):
        if rows[0]:
            values = np.repeat([[row[name] for name in batch.robots["robot"].joint_names] for row in rows], PERIOD, 0)
            sequences[term] = np.tile(values[:steps], (count, 1, 1))
    run = partial(batch.rollout, batch.get_state(), **sequences)
    return lambda: run().positions[-1, -1, batch.worlds.sources[0].robots["robot"].coordinates]


def theirs(world: data.World, script: Script, count: int, threads: int, steps: int) -> Run:
    peer = MuJoCo(world)
    model, controls, kind = peer.model, [], mujoco.mjtState.mjSTATE_FULLPHYSICS
    start = np.empty(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, peer.state, start, kind)
    for command in script:
        peer.command(*command)
        controls += [peer.state.ctrl.copy()] * PERIOD
    states = np.zeros((count, steps, len(start)))
    run = partial(
        mujoco.rollout.Rollout(nthread=threads * (threads > 1)).rollout,
        model,
        [mujoco.MjData(model) for _ in range(threads)],
        np.tile(start, (count, 1)),
        np.tile(controls[:steps], (count, 1, 1)),
        state=states,
    )
    return lambda: (run(), states[-1, -1, 1:][peer._coordinates])[1]


def _beside_mujoco(work: str, world: data.World, script: Script, count: int, steps: int, threads: int = 1) -> Row:
    """A step of one world. On several threads it goes by the wall clock."""
    runs = [make(world, script, count, threads, steps) for make in (ours, theirs)]
    mine, other = (run() for run in runs)
    if np.abs(mine - other).max() > AGREEMENT * np.abs(other).max() + 1e-3:
        raise SystemExit(f"The engines did different things: {mine} and {other}.")
    own, peer = race(*runs, rounds=3, clock=time.thread_time if threads == 1 else time.perf_counter)
    return Row(work, own / (count * steps), peer / (count * steps), "`mujoco.rollout`")


def _rollouts(packages: Path) -> Iterator[Row]:
    rows, worlds = [], {}
    for name, make in ROBOTS.items():
        worlds[name] = (scene := make(packages)).world, script_of(scene, 0.5)
        rows.append(_beside_mujoco(f"{name}, a step of 40 rollouts of 0.5 s", *worlds[name], 40, 500))
        yield rows[-1]
    means = (statistics.geometric_mean(getattr(row, side) for row in rows) for side in ("ours", "peer"))
    yield Row("the geometric mean of those four", *means, "`mujoco.rollout`", goal=4.0)
    yield _beside_mujoco("Go2, the same on two threads", *worlds["Go2"], 40, 500, threads=2)
    yield _beside_mujoco("Go2, a step of 2,048 rollouts of 5 steps", *worlds["Go2"], 2048, 5)
    yield _beside_mujoco("Go2, a step of 2 rollouts of 20 steps", *worlds["Go2"], 2, 20)
    scene = scenes.husky(packages, scenes.SAND)
    (on_sand,) = race(ours(scene.world, worlds["Husky"][1], 8, 1, 500), rounds=3)
    yield Row("Husky on sand with 2 cm cells, a step of 8 rollouts of 0.5 s", on_sand / 4000)


def _built(name: str, count: int, steps: int, *, seeded: bool = False) -> tuple[Batch, float, float]:
    """The seconds that it takes to build, file and all, and the bytes that it has taken after driving."""
    Batch.from_file(name, 2, seeds=[0, 1]).step()  # which loads the compiled code
    before, began = memory_in_use()[1], time.thread_time()
    batch = Batch.from_file(name, count, seeds=range(count) if seeded else None)
    seconds = time.thread_time() - began
    for robot in (robot for robot in batch.robots.values() if robot.description.drive):
        robot.command_twist(0.5, 0.0)
    batch.step(steps)
    return batch, seconds, memory_in_use()[1] - before


def _sizes() -> Iterator[Row]:
    kept = []  # so that none is built in the memory of another
    for name in ("quadruped", "room"):
        kept.append(built := _built(name, MANY, 20))
        yield Row(f"to build 4,096 worlds of `{name}`", built[1], limit=3.0)
        yield Row("each of them, after 20 steps", built[2] / MANY, limit=1e5, unit="B")
    kept.append(built := _built("dunes", MANY, 20, seeded=True))
    yield Row("to build 4,096 worlds of `dunes`, each with its own seed", built[1])
    yield Row("all of them, after 20 steps", built[2], limit=4e9, unit="B")
    yield Row("a world of `dunes` whose rover has driven 2.5 m", _built("dunes", 24, 5000)[2] / 24, unit="B")


def _calls(count: int = 256) -> Iterator[Row]:
    batch = Batch([load_world("dunes")] * count)
    rover, scaler, random = batch.robots["rover"], Scaler(batch), np.random.default_rng(0)
    speeds, factors = random.uniform(0.2, 0.8, count), random.uniform(0.8, 1.2, count)
    targets, scales = np.outer(speeds, np.ones(len(rover.joint_names))), {"mass": factors, "soil_stiffness": factors}
    batch.step(30)
    states = batch.get_state()
    calls = {
        "`command_velocity`": lambda: rover.command_velocity(targets),
        "`command_twist`": lambda: rover.command_twist(speeds, 0.1),
        "`joint_positions` and `pose`": lambda: (rover.joint_positions, rover.pose),
        "`wheels`": lambda: rover.wheels,
        "`get_state`": batch.get_state,
        "`set_state`": lambda: batch.set_state(states),
        "`set_state` and a scan of 720 rays": lambda: (batch.set_state(states), rover.sensors["scan"].read()),
        "`reset`": batch.reset,
        "a reset with new masses, soil and noise": lambda: scaler.reset_many(range(count), scales, range(count)),
    }
    for work, call in calls.items():
        yield Row(f"{work}, for each of {count} worlds of `dunes`", race(call, rounds=3)[0] / count)
    unmade = iter(batch.worlds)
    yield Row("a world's own `Simulation`, when first asked for", race(lambda: next(unmade), rounds=3)[0])


def rows(robots: Path | None) -> Iterator[Row]:
    yield from _sizes()
    if robots:
        yield from _rollouts(robots)
    else:
        say_skipped("the rollouts")
    yield from _calls()
