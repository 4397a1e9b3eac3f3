"""The scenes whose speed is measured. Commands depend on time alone, so every engine gets the same ones."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import legs
from benchmarks.engine import Engine
from benchmarks.worlds import HUSKY, UR5E, Keys, build_world
from sim_core.description import data

AWAKE: Keys = {"sleep": False}
RIGID: Keys = {"model": "rigid", "size": [100, 100], "friction": 0.8}
SAND: Keys = {"model": "bekker", "soil": "dry_sand", "cell": 0.02}


@dataclass(frozen=True)
class Scene:
    world: data.World
    play: Callable[[Engine], float]  # runs it, and returns a figure that tells what happened
    outcome: str  # what that figure is


def _path_length(engine: Engine, link: str, seconds: float, command: Callable[[float], None]) -> float:
    places = [engine.pose(link).position]
    for _ in range(round(seconds / legs.PERIOD)):
        command(engine.time)
        engine.run(legs.PERIOD)
        places.append(engine.pose(link).position)
    return float(np.linalg.norm(np.diff(places, axis=0), axis=1).sum())


def husky(packages: Path, terrain: Keys = RIGID) -> Scene:
    """Two seconds each of setting off, an arc, a turn on the spot, speed, and reversing."""
    course = [(0.5, 0.0), (0.8, 0.6), (0.0, -1.0), (1.0, 0.0), (-0.5, 0.3)]  # m/s, rad/s
    radius, track = 0.1651, 0.5708
    sides = {
        f"{end}_{side}_wheel_joint": 0.5 * sign * track
        for end in ("front", "rear")
        for side, sign in (("left", -1.0), ("right", 1.0))
    }

    def play(engine: Engine) -> float:
        def command(time: float) -> None:
            linear, angular = course[round(time / legs.PERIOD) // 100]
            engine.command(velocities={name: (linear + side * angular) / radius for name, side in sides.items()})

        return _path_length(engine, "base_link", 10.0, command)

    robot = HUSKY | {"joints": {name: {"kp": 0.0, "kd": 50.0} for name in sides}}
    return Scene(build_world(packages, robot, terrain=terrain, physics=AWAKE), play, "m driven")


def go2(packages: Path) -> Scene:
    def play(engine: Engine) -> float:
        return _path_length(engine, "base", 6.0, lambda time: engine.command(legs.trot(time)))

    return Scene(build_world(packages, legs.go2(), terrain=RIGID, physics=AWAKE), play, "m trotted")


def h1(packages: Path) -> Scene:
    def play(engine: Engine) -> float:
        return _path_length(engine, "left_elbow_link", 6.0, lambda time: engine.command(legs.stance(time, 1.0)))

    return Scene(build_world(packages, legs.h1(), terrain=RIGID, physics=AWAKE), play, "m moved by an elbow")


def ur5e(packages: Path) -> Scene:
    """Every joint swings about a raised pose, each at its own rate."""
    middles = {
        "shoulder_pan": 0.0,
        "shoulder_lift": -1.5,
        "elbow": 0.8,
        "wrist_1": -1.0,
        "wrist_2": 0.0,
        "wrist_3": 0.0,
    }

    def targets(time: float) -> dict[str, float]:
        return {
            f"{name}_joint": middle + 0.6 * math.sin((1.5 + 0.4 * number) * time)
            for number, (name, middle) in enumerate(middles.items())
        }

    def play(engine: Engine) -> float:
        return _path_length(engine, "wrist_3_link", 10.0, lambda time: engine.command(targets(time)))

    large, small = {"kp": 2000.0, "kd": 100.0}, {"kp": 200.0, "kd": 5.0}
    joints = {name: (small if "wrist" in name else large) | {"position": at} for name, at in targets(0.0).items()}
    world = build_world(packages, UR5E | {"joints": joints}, terrain=RIGID, physics=AWAKE)
    return Scene(world, play, "m moved by the wrist")


def pile() -> Scene:
    """100 boxes fall in five layers, each over the gaps below, and rest as one pile for the second half."""
    random, boxes, pitch = np.random.default_rng(0), [], 0.25
    for layer, (columns, rows) in enumerate([(8, 5), (7, 4), (6, 3), (5, 2), (4, 1)]):
        for column, row in itertools.product(range(columns), range(rows)):
            place = np.array([column - 0.5 * (columns - 1), row - 0.5 * (rows - 1), layer + 0.5]) * pitch
            place[:2] += random.uniform(-0.005, 0.005, 2)
            keys = {"position": place.tolist(), "rpy": random.uniform(-0.1, 0.1, 3).tolist(), "friction": 0.8}
            boxes.append({"name": f"box_{len(boxes)}", "box": [0.2, 0.2, 0.1], "mass": 2.0, **keys})

    def play(engine: Engine) -> float:
        engine.run(1.0)
        return float(np.mean([engine.pose(box["name"]).position[2] for box in boxes]))

    return Scene(build_world(objects=boxes, terrain=RIGID, physics=AWAKE), play, "m mean height")


def scattered(count: int) -> Scene:
    """Boxes, balls and capsules in no order, one to each 4 m^2, that slide and roll in all directions throughout."""
    random, side, bodies = np.random.default_rng(0), math.ceil(math.sqrt(count)), []
    shapes = [{"box": [0.2, 0.2, 0.2]}, {"sphere": 0.1}, {"capsule": [0.1, 0.2], "rpy": [math.pi / 2, 0.0, 0.0]}]
    for number, cell in enumerate(random.permutation(side * side)[:count]):
        x, y = (2.0 * (np.array(divmod(cell, side)) - 0.5 * side) + random.uniform(-0.5, 0.5, 2)).tolist()
        heading = random.uniform(0.0, math.tau)
        keys = {"position": [x, y, 0.1], "linear_velocity": [2.0 * math.cos(heading), 2.0 * math.sin(heading), 0.0]}
        bodies.append({"name": f"body_{number}", "mass": 1.0, "friction": 0.3, **shapes[number % 3], **keys})

    def play(engine: Engine) -> float:
        engine.run(0.3)
        return float(np.mean([np.linalg.norm(engine.pose(body["name"]).linear_velocity) for body in bodies]))

    return Scene(build_world(objects=bodies, terrain=RIGID, physics=AWAKE), play, "m/s at the end")


def driven(packages: Path, description: str, objects: int = 0) -> Scene:
    """Any robot on wheels, as its file has it. The wheels speed up and slow down together, among loose boxes."""
    robot: Keys = {"description": f"package://{description}", "ignore_tags": ["friction", "sensors"]}
    described = build_world(packages, robot).robots[0]
    assert described.drive is not None
    wheels = {wheel.joint: wheel.direction / wheel.radius for wheel in described.drive.wheels}
    mass = sum(link.inertial.mass for link in described.links)
    gains = {name: {"kp": 0.0, "kd": 50.0 * mass / rate**2} for name, rate in wheels.items()}

    def play(engine: Engine) -> float:
        def command(time: float) -> None:
            engine.command(velocities={name: 0.2 * math.sin(time) * rate for name, rate in wheels.items()})

        return _path_length(engine, described.root, 4.0, command)

    boxes = [{"name": f"box_{n}", "box": [0.2] * 3, "mass": 1.0, "position": [n, 2.0, 0.1]} for n in range(objects)]
    world = build_world(packages, robot | {"joints": gains}, objects=boxes, terrain=RIGID, physics=AWAKE)
    return Scene(world, play, "m driven")
