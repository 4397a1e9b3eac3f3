"""A batch beside mujoco.rollout at equal threads, and beside its own worlds stepped one by one.

Both engines get new motor targets every 20 ms, and give back the joints' state that often; rollout records it at every
step, since it has no other way. Times are of the wall clock, the least of some rounds taken in turns.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import mujoco
import mujoco.rollout
import numpy as np

from benchmarks import scenes
from benchmarks.engine import Engine, Grouser
from benchmarks.mujoco_peer import MuJoCo
from benchmarks.rays import quickest
from benchmarks.speed.steps import ROBOTS
from benchmarks.worlds import argument_parser, say_skipped
from sim_core import Batch, Simulation
from sim_core.description import data

PERIOD = 20  # steps
LEAST_RATIO, LEAST_SCALING, AGREEMENT = 1.5, 1.8, 0.15

Script = list[tuple[dict[str, float] | None, dict[str, float] | None]]


def script_of(scene: scenes.Scene, seconds: float) -> Script:
    """The first commands that a scene gives."""
    script: Script = []

    class Listener(Grouser):
        def command(self, positions: dict | None = None, velocities: dict | None = None) -> None:
            script.append((positions, velocities))
            super().command(positions, velocities)

    scene.play(Listener(scene.world))
    return script[: round(seconds / (PERIOD * scene.world.timestep))]


def play(sim: Batch | Simulation, script: Script) -> data.Floats:
    robot = sim.robots["robot"]
    for positions, velocities in script:
        robot.command(positions, velocities)
        sim.step(PERIOD)
        state = robot.joint_positions, robot.joint_velocities
    return state[0]


def ours(world: data.World, script: Script, count: int, threads: int) -> Callable[[], data.Floats]:
    batch = Batch([world] * count, threads)
    return lambda: (batch.reset(), play(batch, script))[1][-1]


def one_by_one(world: data.World, script: Script) -> Callable[[], data.Floats]:
    sim = Simulation(world)
    start = sim.snapshot()
    return lambda: (sim.restore(start), play(sim, script))[1]


def theirs(world: data.World, script: Script, count: int, threads: int) -> Callable[[], data.Floats]:
    peer: Engine = MuJoCo(world)
    model, controls, kind = peer.model, [], mujoco.mjtState.mjSTATE_FULLPHYSICS
    start = np.empty(mujoco.mj_stateSize(model, kind))
    mujoco.mj_getState(model, peer.state, start, kind)
    for command in script:
        peer.command(*command)
        controls += [peer.state.ctrl.copy()] * PERIOD
    states = np.zeros((count, len(controls), len(start)))
    run = partial(
        mujoco.rollout.Rollout(nthread=threads * (threads > 1)).rollout,
        model,
        [mujoco.MjData(model) for _ in range(threads)],
        np.tile(start, (count, 1)),
        np.tile(controls, (count, 1, 1)),
        state=states,
    )
    return lambda: (run(), states[-1, -1, 1:][peer._coordinates])[1]


def race(name: str, scene: scenes.Scene, count: int, seconds: float, rounds: int) -> bool:
    script, world = script_of(scene, seconds), scene.world
    rigid = world.terrain.soil is None
    calls = [ours(world, script, count, threads) for threads in (1, 2)]
    calls += [theirs(world, script, count, threads) for threads in (1, 2) if rigid]
    alone, *times = quickest(one_by_one(world, script), *calls, rounds=rounds)
    alone, (one, two, *peer) = (
        1e6 * alone / (PERIOD * len(script)),
        1e6 * np.array(times) / (count * PERIOD * len(script)),
    )
    passed = one <= alone and one / two >= LEAST_SCALING
    versus = "| | |"
    if rigid:
        mine, other = calls[1](), calls[3]()
        agree = np.abs(mine - other).max() <= AGREEMENT * np.abs(other).max()
        versus = (
            f"| {peer[0]:.2f}, {peer[1]:.2f} | {peer[0] / one:.2f}, {peer[1] / two:.2f}{'' if agree else ' DISAGREE'} |"
        )
        passed &= agree and min(peer[0] / one, peer[1] / two) >= LEAST_RATIO
    print(f"| {name} | {alone:.2f} | {one:.2f}, {two:.2f} | {one / two:.2f} {versus}", flush=True)
    return bool(passed)


def main() -> int:
    parser = argument_parser(__doc__)
    parser.add_argument("--count", type=int, default=128)
    parser.add_argument("--seconds", type=float, default=2.0, help="simulated, in each world")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    if not (packages := options.robots):
        say_skipped("the batch")
        return 0
    cases: dict[str, Callable[[Path], scenes.Scene]] = ROBOTS | {
        "husky on sand": partial(scenes.husky, terrain=scenes.SAND)
    }
    print(f"{options.count} worlds; us for a step of one world, on one thread and on two; MuJoCo {mujoco.__version__}")
    print(
        "| Robot | Alone | In a batch | Gain of two threads | rollout | Speed over rollout |\n|---|---|---|---|---|---|"
    )
    results = [
        race(name, build(packages), options.count, options.seconds, options.rounds) for name, build in cases.items()
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    raise SystemExit(main())
