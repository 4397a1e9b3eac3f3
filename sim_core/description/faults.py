"""Faults: their keys, and the checks against the world that they are for."""

import math
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from .data import Robot, World
from .errors import Place, suggest
from .fault_data import Fault
from .fault_schema import BIAS_KEYS, FaultKeys
from .validation import explain
from .yaml_file import parse_yaml

GIVEN = Path("the fault")  # stands for a file in messages


def read_fault(keys: Any, world: World, taken: Collection[str]) -> Fault:
    """From a mapping of keys, or its YAML text."""
    place = Place(GIVEN)
    if isinstance(keys, str):
        keys, _ = parse_yaml(keys.encode(errors="replace"), GIVEN, "fault", "{type: packet_loss}")
    try:
        return build_fault(FaultKeys.model_validate(keys), world, taken, place)
    except ValidationError as error:
        raise explain(error.errors()[0], place) from None


def build_faults(entries: Sequence[FaultKeys], world: World, place: Place) -> tuple[Fault, ...]:
    faults: dict[str, Fault] = {}
    for index, keys in enumerate(entries):
        fault = build_fault(keys.model_copy(update={"start": keys.start or 0.0}), world, faults, place / index)
        faults[fault.name] = fault
    return tuple(faults.values())


def build_fault(keys: FaultKeys, world: World, taken: Collection[str], place: Place) -> Fault:
    if keys.name in taken:
        raise (place / "name").error(f"another fault is named {keys.name!r}; give each its own name")
    usual = (f"{keys.type}_{number}" for number in range(len(taken) + 1))
    name = keys.name or next(name for name in usual if name not in taken)
    if keys.duration is not None and keys.duration < world.timestep:
        raise (place / "duration").error(f"{keys.duration:g} s is shorter than a step, {world.timestep:g} s")
    timed = keys.type, name, keys.start, keys.duration or math.inf
    if keys.type == "gust":
        links = [link for robot in world.robots for link in robot.links]
        if not any(link.drag for link in links) and not any(thing.drag for thing in world.objects):
            raise place.error("nothing in this world would feel a gust; give a link or an object `drag`")
        return Fault(*timed, values=keys.velocity)
    robot = _find_robot(keys, world, place / "robot")
    if keys.type == "packet_loss":
        return Fault(*timed, robot.name, values=(keys.probability,))
    if keys.type.endswith("_motor"):
        strength = keys.strength if keys.type == "weak_motor" else 0.0
        return Fault(*timed, robot.name, _find_motor(keys, robot, place / "joint"), (strength,))
    return Fault(*timed, robot.name, keys.sensor, _sensor_values(keys, robot, place))


def _find_robot(keys: FaultKeys, world: World, place: Place) -> Robot:
    robots = {robot.name: robot for robot in world.robots}
    if keys.robot is None and len(robots) == 1:
        return world.robots[0]
    if keys.robot not in robots:
        problem = "is required unless there is one robot" if keys.robot is None else f"there is no robot {keys.robot!r}"
        raise place.error(f"{problem}. {suggest(keys.robot or '', robots)}")
    return robots[keys.robot]


def _find_motor(keys: FaultKeys, robot: Robot, place: Place) -> str:
    if robot.kinematic:
        raise place.error(f"robot {robot.name!r} is kinematic, so it has no motors")
    motors = [joint.name for joint in robot.joints if joint.kind != "fixed"]
    motors += [thruster.name for thruster in robot.thrusters if keys.type != "stuck_motor"]
    if keys.joint not in motors:
        raise place.error(f"robot {robot.name!r} has no moving joint {keys.joint!r}. {suggest(keys.joint, motors)}")
    return keys.joint


def _sensor_values(keys: FaultKeys, robot: Robot, place: Place) -> tuple[float, ...]:
    sensors = {sensor.name: sensor for sensor in robot.sensors}
    if keys.sensor not in sensors:
        problem = f"robot {robot.name!r} has no sensor {keys.sensor!r}"
        raise (place / "sensor").error(f"{problem}. {suggest(keys.sensor, sensors)}")
    if keys.type != "sensor_bias":
        return {"sensor_dropout": (keys.probability,), "sensor_delay": (keys.delay,)}.get(keys.type, ())
    own, given = sensors[keys.sensor].bias_keys, keys.model_fields_set & BIAS_KEYS
    if not own:
        raise (place / "sensor").error(f"a {sensors[keys.sensor].type} takes no bias")
    if not given or given - {*own}:
        raise (place / min(given - {*own} or own)).error(f"the bias of {keys.sensor!r} is given as {' or '.join(own)}")
    values = (getattr(keys, key) for key in own)
    return tuple(part for value in values for part in (value if isinstance(value, tuple) else (value, 0.0, 0.0)))
