"""The cost of one step beside MuJoCo's, in one run on one thread.

    python -m benchmarks.step [--robots FOLDER]

FOLDER holds Clearpath's husky_description and husky_control packages. Without it the shipped skid rover is used.
"""

import argparse
import platform
import statistics
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np
import yaml

from benchmarks.mujoco_peer import wheeled_peer
from sim_core import Simulation

# Two seconds each of setting off, an arc, a turn on the spot, speed, and reversing: m/s and rad/s.
COURSE = [(0.5, 0.0), (0.8, 0.6), (0.0, -1.0), (1.0, 0.0), (-0.5, 0.3)]
STEPS = 2000
ROUNDS = 9

Run = tuple[float, float]  # seconds a step, metres travelled


def load(robots: Path | None, terrain: dict[str, object]) -> Simulation:
    robot: dict[str, object] = {"name": "rover", "description": "package://grouser/urdf/skid_rover.urdf.xacro"}
    if robots:
        robot |= {"description": "package://husky_description/urdf/husky.urdf.xacro", "xacro_args": {"is_sim": True}}
    world = {"package_paths": [str(robots.resolve())] if robots else [], "terrain": terrain, "robots": [robot]}
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "world.yaml").write_text(yaml.safe_dump(world))
        return Simulation.from_file(Path(folder) / "world.yaml")


def run_grouser(sim: Simulation) -> Run:
    rover, start, spent, travelled = sim.robots["rover"], sim.snapshot(), 0.0, 0.0
    for twist in COURSE:
        rover.command_twist(*twist)
        before, clock = rover.link_pose("base_link").position, time.thread_time()
        sim.step(STEPS)
        spent += time.thread_time() - clock
        travelled += float(np.linalg.norm(rover.link_pose("base_link").position - before))
    sim.restore(start)
    return spent / (STEPS * len(COURSE)), travelled


def run_mujoco(model: mujoco.MjModel, sim: Simulation) -> Run:
    state, drive, spent, travelled = mujoco.MjData(model), sim.robots["rover"].description.drive, 0.0, 0.0
    assert drive is not None
    for linear, angular in COURSE:
        for side, wheels in ((-0.5, drive.left), (0.5, drive.right)):
            for wheel in wheels:
                speed = linear + side * drive.separation * angular
                state.actuator(wheel.joint).ctrl = wheel.direction * speed / wheel.radius
        before, clock = state.qpos[:3].copy(), time.thread_time()
        mujoco.mj_step(model, state, STEPS)
        spent += time.thread_time() - clock
        travelled += float(np.linalg.norm(state.qpos[:3] - before))
    return spent / (STEPS * len(COURSE)), travelled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--robots", type=Path, metavar="FOLDER")
    robots = parser.parse_args().robots
    rigid = load(robots, {"model": "rigid"})
    soil = load(robots, {"model": "bekker", "soil": "dry_sand", "cell": 0.02})
    peer = wheeled_peer(rigid)
    rounds = [(run_mujoco(peer, rigid), run_grouser(rigid), run_grouser(soil)) for _ in range(ROUNDS)]
    print(f"{'Husky' if robots else 'Skid rover'}, 1 ms steps, median of {ROUNDS} rounds on {platform.machine()}")
    print(f"{'':28}{'us a step':>10}{'MuJoCo steps':>14}{'m travelled':>13}")
    names = f"MuJoCo {mujoco.__version__}, rigid", "Grouser, rigid", "Grouser, sand, 2 cm cells"
    costs = [statistics.median(cost for cost, _ in runs) for runs in zip(*rounds, strict=True)]
    for name, cost, (_, travelled) in zip(names, costs, rounds[0], strict=True):
        print(f"{name:28}{1e6 * cost:10.2f}{cost / costs[0]:14.2f}{travelled:13.2f}")


if __name__ == "__main__":
    main()
