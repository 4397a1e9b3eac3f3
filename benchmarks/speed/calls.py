"""What one call from Python costs: a control loop, mechanics, states, resets and spawns."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np

from benchmarks import scenes
from benchmarks.mujoco_peer import MuJoCo
from benchmarks.speed.table import Row, race
from benchmarks.worlds import build_world, say_skipped
from sim_core import Simulation
from sim_core.description import data, load_world

SHIPPED = {"cart-pole": ("pendulum", 100.0, 10.0), "quadruped": ("quadruped", 80.0, 2.0)}  # a world, kp and kd
THIRD_PARTY = {"UR5e": scenes.ur5e, "Go2": scenes.go2, "H1": scenes.h1}
SETTLING = 300  # steps
Job = Callable[[], object]


def _servoed(name: str, kp: float, kd: float) -> data.World:
    """A shipped robot alone, with a PD law on each joint, as the peer can have."""
    world = load_world(name)
    joints = tuple(joint if joint.kind == "fixed" else replace(joint, kp=kp, kd=kd) for joint in world.robots[0].joints)
    return replace(world, robots=(replace(world.robots[0], joints=joints, sensors=()),), objects=())


def _robot(name: str, world: data.World) -> Iterator[Row]:
    """Each engine holds the starting pose. The peer's arrays are views, so it copies them, as ours are copies."""
    sim, peer = Simulation(world), MuJoCo(world)
    (robot,), model, state = sim.robots.values(), peer.model, peer.state
    targets, link = robot.joint_positions, robot.description.links[-1].name
    named = dict(zip(robot.joint_names, targets.tolist(), strict=True))
    robot.command_position(targets)
    peer.command(named)
    sim.step(SETTLING)
    mujoco.mj_step(model, state, SETTLING)
    controls, masses, jacobian = state.ctrl.copy(), np.zeros((model.nv, model.nv)), np.zeros((6, model.nv))
    linear, angular, everything = jacobian[:3], jacobian[3:], mujoco.mjtState.mjSTATE_INTEGRATION
    saved = np.zeros(mujoco.mj_stateSize(model, everything))

    def loop(command: object) -> Job:
        def turn() -> None:
            _ = robot.joint_positions, robot.joint_velocities, robot.pose
            robot.command_position(command)
            sim.step(1)

        return turn

    def their_turn() -> None:
        _ = state.qpos.copy(), state.qvel.copy()
        state.ctrl[:] = controls
        mujoco.mj_step(model, state)

    arrays, dicts, theirs = race(loop(targets), loop(named), their_turn)
    yield Row(f"{name}: read joints and pose, command an array, step", arrays, theirs, goal=1.5)
    yield Row(f"{name}: the same with a dict", dicts, theirs, goal=1.0)
    yield Row(
        f"{name}: a step and the mass matrix",
        *race(
            lambda: (sim.step(1), robot.mass_matrix()),
            lambda: (mujoco.mj_step(model, state), mujoco.mj_fullM(model, state, masses)),
        ),
        goal=1.0,
    )
    yield Row(
        f"{name}: a step and a Jacobian",
        *race(
            lambda: (sim.step(1), robot.jacobian(link)),
            lambda: (mujoco.mj_step(model, state), mujoco.mj_jacBody(model, state, linear, angular, model.nbody - 1)),
        ),
        goal=1.0,
    )
    step, flat, theirs, snapshots = race(
        lambda: sim.step(1),
        lambda: sim.set_state(sim.get_state()),
        lambda: (
            mujoco.mj_getState(model, state, saved, everything),
            mujoco.mj_setState(model, state, saved, everything),
        ),
        lambda: sim.restore(sim.snapshot()),
    )
    yield Row(f"{name}: `get_state` and `set_state`, against one step", flat, theirs, limit=step)
    yield Row(f"{name}: `snapshot` and `restore`", snapshots, theirs)
    ours, theirs = race(sim.reset, lambda: mujoco.mj_resetData(model, state))
    yield Row(f"{name}: `reset`, against five steps", ours, theirs, limit=5.0 * step)


def _once(job: Job) -> float:
    start = time.thread_time()
    job()
    return time.thread_time() - start


def _rover() -> Iterator[Row]:
    sim = Simulation.from_file("dunes")
    rover, resets = sim.robots["rover"], []
    for _ in range(5):
        resets.append(_once(sim.reset))
        rover.command_twist(0.5, 0.1)
        step = _once(lambda: sim.step(2000)) / 2000
    yield Row(
        "`dunes`: `reset` after a drive of 2,000 steps, against five", statistics.median(resets[1:]), limit=5.0 * step
    )
    imu, states = rover.sensors["imu"], [sim.get_state()]
    sim.step(1)
    turns = itertools.cycle([*states, sim.get_state()])
    jobs: dict[str, Job] = {
        "`wheels`": lambda: rover.wheels,
        "the IMU's reading": imu.read,
        "`command_twist`": lambda: rover.command_twist(0.5, 0.1),
        "`terrain.height`": lambda: sim.terrain.height(0.0, 0.0),
        "a link's `contact_force`": lambda: rover.contact_force("base_link"),
        "the rover's `set_state`": lambda: rover.set_state(linear_velocity=[0.5, 0.0, 0.0]),
    }
    for name, cost in zip(jobs, race(*jobs.values()), strict=True):
        yield Row(f"`dunes`: {name}", cost)
    cost = race(lambda: (sim.get_state(), sim.set_state(next(turns))))[0]
    yield Row("`dunes`: `get_state`, and `set_state` of another time, against one step", cost, limit=step)


def _spawns(count: int) -> Iterator[Row]:
    """Beside the peer's way to the same end, which is to add to the specification and compile that again."""
    boxes = [
        {"name": f"box_{n}", "box": [0.2] * 3, "mass": 1.0, "position": [0.5 * (n % 40), 0.5 * (n // 40), 0.1]}
        for n in range(count + 9)
    ]
    world = build_world(objects=boxes, terrain=scenes.RIGID)
    sim, spec = Simulation(replace(world, objects=world.objects[:count])), mujoco.MjSpec()

    def add(thing: data.Object) -> None:
        body = spec.worldbody.add_body(pos=thing.position)
        body.add_freejoint()
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.1] * 3)

    for thing in world.objects[:count]:
        add(thing)
    built = [model := spec.compile(), mujoco.MjData(model)]

    def their_spawn(thing: data.Object) -> None:
        add(thing)
        built[:] = spec.recompile(*built)

    laps = [
        (_once(lambda each=each: sim.spawn(each)), _once(lambda each=each: their_spawn(each)))
        for each in world.objects[count:]
    ]
    yield Row(f"spawn a box among {count:,}", *map(statistics.median, zip(*laps, strict=True)))
    deletes = [_once(lambda each=each: sim.delete(each.name)) for each in world.objects[:5]]
    yield Row(f"delete one of {count:,}", statistics.median(deletes))


def rows(robots: Path | None) -> Iterator[Row]:
    for name, keys in SHIPPED.items():
        yield from _robot(name, _servoed(*keys))
    if not robots:
        say_skipped("the third-party robots")
    for name, make in THIRD_PARTY.items() if robots else ():
        yield from _robot(name, make(robots).world)
    yield from _rover()
    for count in (10, 500):
        yield from _spawns(count)
