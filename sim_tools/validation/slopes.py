"""The dash test, and the search for the steepest slope."""

import math
from dataclasses import replace
from typing import NamedTuple

from sim_core.description import DescriptionError, data
from sim_tools.validation.course import STEEPEST, Course
from sim_tools.validation.driving import Command, Driver, Outcome, Rules, Run

Source = Course | data.World | data.Robot

DISTANCE = 5.0  # m
RESOLUTION = math.radians(0.1)
CLIMB = 4.0  # robot's lengths: a climb lasts as long as these would take at the crawl
HEADWAY = 0.1  # of the crawl: the least speed that counts as climbing
FALLEN = math.radians(60.0)  # in a dash, where a robot may rear up and come down again


class Steepest(NamedTuple):
    slope: float | None  # rad; None if it makes no headway even on the level
    ended_by: Outcome | None  # on the next steeper one; None if it climbs the steepest that can be laid


def tipping_tilt(course: Course) -> float:
    """Wheels that dig in tilt a robot that is in no danger of falling."""
    return math.radians(30.0 if course.ground.soil else 10.0)


def dash(
    source: Source, slope: float = 0.0, speed: float | None = None, distance: float = DISTANCE, robot: str | None = None
) -> Run:
    """From a standstill on a slope [rad], one sudden command [m/s; None: the top speed], held over a distance [m]."""
    course = Course.of(source, robot)
    commanded = course.dash_speed if speed is None else speed
    if not (0.0 < commanded < math.inf and 0.0 < distance < math.inf):
        raise DescriptionError(f"a dash needs a speed ({commanded:g} m/s) and a distance ({distance:g} m) above 0")
    # Half of a climb's least speed, so that a slope which can only just be climbed can be timed too.
    slowest, patience = 0.5 * HEADWAY * min(course.crawl, commanded), 2.0 * course.length / course.crawl
    rules = Rules(distance, math.inf, FALLEN, patience, slowest * patience)
    return Driver(course, course.laid(distance, slope), slope).drive(lambda _: commanded, rules)


def follow(course: Course, slope: float, command: Command, duration: float, distance: float) -> Run:
    """The same with any commands, for so many seconds or until it has gone so far."""
    rules = Rules(distance, duration, FALLEN)
    return Driver(course, course.laid(distance, slope), slope).drive(command, rules)


def climb(course: Course, slope: float) -> Run:
    """It eases up to its crawl over half the time, since a jerk would tip it, and passes if it ends making headway."""
    duration = CLIMB * course.length / course.crawl
    driver = Driver(course, course.laid(CLIMB * course.length, slope), slope)
    rules = Rules(math.inf, duration, tipping_tilt(course))
    run = driver.drive(lambda time: course.crawl * min(2.0 * time / duration, 1.0), rules)
    if run.outcome != "out of time":
        return run
    return replace(run, outcome="passed" if run.final_speed >= HEADWAY * course.crawl else driver.cause())


def steepest_slope(source: Source, robot: str | None = None) -> Steepest:
    """By bisection, to a tenth of a degree."""
    course = Course.of(source, robot)
    climbed, failed, cause = -1, round(STEEPEST / RESOLUTION) + 1, None
    while failed - climbed > 1:
        middle = (climbed + failed) // 2
        if (run := climb(course, middle * RESOLUTION)).passed:
            climbed = middle
        else:
            failed, cause = middle, run.outcome
    return Steepest(None if climbed < 0 else climbed * RESOLUTION, cause)
