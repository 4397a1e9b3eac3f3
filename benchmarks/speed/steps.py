"""A step's cost in long calls, and how it grows with the number of bodies."""

import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import scenes
from benchmarks.engine import Engine, Grouser
from benchmarks.mujoco_peer import MuJoCo, with_conjugate_gradients
from benchmarks.scenes import Scene
from benchmarks.speed.table import Row
from benchmarks.worlds import say_skipped
from sim_core.description import data

ROBOTS = {"Husky": scenes.husky, "Go2": scenes.go2, "H1": scenes.h1, "UR5e": scenes.ur5e}
OTHERS = {  # which played no part in tuning; with the number of loose boxes beside each
    "Jackal": ("jackal_description/urdf/jackal.urdf.xacro", 0),
    "Leo, beside five boxes": ("leo_description/urdf/leo_sim.urdf.xacro", 5),
    "TurtleBot3": ("turtlebot3_description/urdf/turtlebot3_waffle.urdf", 0),
    "TurtleBot4": ("nav2_minimal_tb4_description/urdf/standard/turtlebot4.urdf.xacro", 0),
}
AGREEMENT = 0.15  # the share by which two engines' outcomes may differ before their times are not compared

Entrant = tuple[Callable[[data.World], Engine], Scene]


def costs(*entrants: Entrant, rounds: int = 5) -> list[float]:
    """Seconds a step: the medians of rounds taken in turns. Engines that play one scene must agree on what happened."""
    laps = []
    for _ in range(rounds):
        engines = [build(scene.world) for build, scene in entrants]
        outcomes: dict[Callable[[Engine], float], float] = {}
        for engine, (_, scene) in zip(engines, entrants, strict=True):
            outcome = scene.play(engine)
            if abs(outcome - (first := outcomes.setdefault(scene.play, outcome))) > AGREEMENT * outcome:
                raise SystemExit(f"The engines did different things: {first:.3f} and {outcome:.3f} {scene.outcome}.")
        laps.append([engine.cost() for engine in engines])
    return [statistics.median(own) for own in zip(*laps, strict=True)]


def on_sand(packages: Path, rounds: int = 5) -> list[float]:
    """A Husky's, and MuJoCo's on rigid ground."""
    return costs((Grouser, scenes.husky(packages, scenes.SAND)), (MuJoCo, scenes.husky(packages)), rounds=rounds)


def _robots(packages: Path) -> Iterator[Row]:
    pairs = []
    for name, make in ROBOTS.items():
        scene = make(packages)
        ours, theirs = costs((Grouser, scene), (MuJoCo, scene))
        pairs.append((ours, theirs))
        yield Row(f"{name}, a step", ours, theirs)
    ours, theirs = map(statistics.geometric_mean, zip(*pairs, strict=True))
    yield Row("the geometric mean of those four", ours, theirs, goal=3.0)
    for name, arguments in OTHERS.items():
        scene = scenes.driven(packages, *arguments)
        ours, theirs = costs((Grouser, scene), (MuJoCo, scene), rounds=3)
        yield Row(f"{name}, not tuned for", ours, theirs)
    ours, theirs = on_sand(packages)
    yield Row("Husky on sand with 2 cm cells", ours, theirs, "MuJoCo on rigid ground", goal=0.5)


def rows(robots: Path | None) -> Iterator[Row]:
    if robots:
        yield from _robots(robots)
    else:
        say_skipped("the robots")
    pile = scenes.pile()
    ours, newton, conjugate = costs((Grouser, pile), (MuJoCo, pile), (with_conjugate_gradients, pile), rounds=1)
    yield Row("100 boxes that fall into a pile", ours, newton)
    yield Row("the same", ours, conjugate, "MuJoCo with conjugate gradients")
    for count in (100, 1000):
        yield Row(f"{count:,} scattered bodies, all moving", *costs((Grouser, scenes.scattered(count)), rounds=3))
