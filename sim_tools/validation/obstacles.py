"""The step test, whose edge is a roller, and stairs. Both are rigid, and stand on the course's ground."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sim_core.description import DescriptionError, data
from sim_core.description.geometry.spatial import transform
from sim_tools.validation.course import Course
from sim_tools.validation.driving import Command, Driver, Rules, Run
from sim_tools.validation.slopes import Source

RISE = 0.05  # m from one trial to the next
RESOLUTION = 0.001  # m
RUN_UP = 0.5  # m from the robot's front to the first face
ROLLER_RADIUS = 0.02  # m; on a low step, 0.4 of its height, so as to clear the ground
ROLLER_MASS = 0.05  # kg
CLEARANCE = 1e-4  # m round the roller
FOOTING = 1.0  # m that a block reaches below the ground, lest a wheel dig under it
GOING = 0.28  # m from one stair's edge to the next
STAIRS = 5
BLOCKING = 0.2  # the least backward part of the normal of a contact that holds a robot back


class Highest(NamedTuple):
    height: float  # m, to the nearest `RESOLUTION` below
    trials: dict[float, Run]  # by height, at each rise up to the first that it fails


def roller_radius(height: float) -> float:
    return min(ROLLER_RADIUS, 0.4 * height)


def _width(course: Course) -> float:
    return 2.0 * float(course.half_width + course.reach.max())


def _block(course: Course, name: str, start: float, end: float, top: float) -> data.Object:
    shape = data.Geometry("box", np.eye(4), (end - start, _width(course), top + FOOTING))
    centre = (0.5 * (start + end), 0.0, 0.5 * (top - FOOTING))
    return data.Object(f"{course.robot.name} {name}", (shape,), None, centre, material=course.ground.material)


def _roller(course: Course, x: float, z: float, radius: float) -> data.Robot:
    """A light tube on a hinge with no friction."""
    width, spin = _width(course), ROLLER_MASS * radius**2
    across = 0.5 * spin + ROLLER_MASS * width**2 / 12.0
    tube = data.Geometry("cylinder", transform((0, 0, 0), (0.5 * math.pi, 0, 0)), radius=radius, length=width)
    inertial = data.Inertial(ROLLER_MASS, np.zeros(3), np.diag([across, spin, across]))
    links = (
        data.Link("frame", data.Inertial(0.0, np.zeros(3), np.zeros((3, 3)))),
        data.Link("tube", inertial, (tube,), material=course.ground.material),
    )
    hinge = data.Joint("hinge", "continuous", "frame", "tube", np.eye(4), np.eye(3)[1], effort_limit=1.0)
    return data.Robot(f"{course.robot.name} roller", "", "frame", links, (hinge,), (x, 0.0, z), fixed_base=True)


def _cross(course: Course, world: data.World, finish: float, speed: float | Command | None) -> Run:
    """A command that varies is followed for ten times as long as a crawl would take, even if the robot stands."""
    steady = course.crawl if speed is None or callable(speed) else min(speed, course.top_speed)
    if not 0.0 < steady < math.inf:
        raise DescriptionError(f"a climb needs a speed above 0, not {speed} m/s")
    command = speed if callable(speed) else lambda time: steady * min(time, 1.0)
    patience = math.inf if callable(speed) else 1.0 + 2.0 * course.length / course.crawl
    headway = 0.02 * course.length * min(steady / course.crawl, 1.0)
    rules = Rules(finish, 10.0 * finish / min(steady, course.crawl), math.radians(75.0), patience, headway)
    driver = Driver(course, world)
    run = driver.drive(command, rules)
    if run.outcome in ("passed", "tipping", "veered"):
        return run
    touches = [(link.name, touch) for link in course.robot.links for touch in driver.robot.contacts(link.name)]
    held = (name for name, touch in touches if touch.other != "terrain" and touch.normal[0] < -BLOCKING)
    return replace(run, blocked_at=tuple(dict.fromkeys(held)))


def _check(height: float) -> None:
    if not RESOLUTION <= height <= 10.0:
        raise DescriptionError(f"a rise of {height:g} m is not from {RESOLUTION:g} to 10 m")


def step(source: Source, height: float, speed: float | Command | None = None, rolling: bool = True) -> Run:
    """Up one step [m], at the crawl unless a speed is given, until all of the robot is past the edge.

    The roller is flush with the face and with the top. Without `rolling` the edge is square, and grips.
    """
    _check(height)
    course = Course.of(source)
    face, radius = float(course.reach[0]) + RUN_UP, roller_radius(height)
    finish = RUN_UP + course.length + 2.0 * radius
    world, end = course.laid(finish), face + finish + course.length
    if not rolling:
        return _cross(course, replace(world, objects=(_block(course, "step", face, end, height),)), finish, speed)
    notch = 2.0 * radius + CLEARANCE
    blocks = _block(course, "face", face, end, height - notch), _block(course, "top", face + notch, end, height)
    roller = _roller(course, face + radius, height - radius, radius)
    return _cross(course, replace(world, objects=blocks, robots=(course.robot, roller)), finish, speed)


def stairs(source: Source, rise: float, speed: float | Command | None = None) -> Run:
    """Up a flight with square edges, until all of the robot is on the landing."""
    _check(rise)
    course = Course.of(source)
    face, finish = float(course.reach[0]) + RUN_UP, RUN_UP + (STAIRS - 1) * GOING + course.length
    end = face + finish + course.length
    blocks = (_block(course, f"stair {n}", face + n * GOING, end, (n + 1) * rise) for n in range(STAIRS))
    return _cross(course, replace(course.laid(finish), objects=tuple(blocks)), finish, speed)


def highest(trial: Callable[[float], Run], rise: float = RISE, most: float = 2.0) -> Highest:
    """Higher by one rise at a time until it fails or reaches `most` [m]; then the last rise is bisected."""
    trials: dict[float, Run] = {}
    for count in range(1, max(math.floor(most / rise + 1e-9), 1) + 1):
        trials[height] = run = trial(height := round(count * rise, 6))
        if not run.passed:
            break
    else:
        return Highest(height, trials)
    climbed, failed = round((height - rise) / RESOLUTION), round(height / RESOLUTION)
    while failed - climbed > 1:
        middle = (climbed + failed) // 2
        climbed, failed = (middle, failed) if trial(middle * RESOLUTION).passed else (climbed, middle)
    return Highest(round(climbed * RESOLUTION, 6), trials)
