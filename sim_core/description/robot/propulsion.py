"""A robot's thrusters and rotors."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field, model_validator

from ..data import Plugin, Robot, Rotor, Thruster
from ..errors import Place
from ..geometry.spatial import Tree, triple
from ..inputs import STOCK
from ..schema.fields import ZERO, Coordinate, Direction, Modest, Section, Signed, Text, Vector, WrongKeyError
from .links import known_link


class ThrusterKeys(Section):
    name: Text | None = Field(
        default=None, description="It cannot be a joint's. Left out: thruster and its index, such as thruster_0."
    )
    link: Text | None = Field(default=None, description="Left out: the root link.")
    position: Vector = Field(default=ZERO, description="In the link's frame.")
    axis: Direction = Field(
        default=(0.0, 0.0, 1.0), description="In the link's frame. A positive thrust pushes along it."
    )
    max_thrust: Signed = Field(description="N")
    min_thrust: Signed = Field(default=0.0, description="N. Negative for a thruster that reverses.")
    time_constant: float = Field(default=0.0, ge=0, le=1e3, description="Of its first-order lag, in s.")
    torque_ratio: Modest = Field(default=0.0, description="Torque on the link about the axis over thrust, in m.")

    @model_validator(mode="after")
    def possible(self) -> "ThrusterKeys":
        if self.max_thrust <= self.min_thrust:
            raise WrongKeyError(
                "max_thrust", f"must be above min_thrust, {self.min_thrust:g}; found {self.max_thrust:g}"
            )
        return self


def build_thrusters(entries: Sequence[ThrusterKeys], tree: Tree, place: Place) -> tuple[Thruster, ...]:
    thrusters: dict[str, Thruster] = {}
    for index, keys in enumerate(entries):
        name = keys.name or f"thruster_{index}"
        (place / index).require_new(name, [*thrusters, *tree.moving], "thruster or a joint")
        thrusters[name] = Thruster(
            name=name,
            link=known_link(keys.link or tree.root, tree, place / index / "link"),
            position=triple(keys.position),
            axis=triple(keys.axis),
            lower=keys.min_thrust,
            upper=keys.max_thrust,
            time_constant=keys.time_constant,
            torque_ratio=keys.torque_ratio,
        )
    return tuple(thrusters.values())


class RotorKeys(Section):
    joint: Text = Field(description="A turning joint.")
    thrust_coefficient: Coordinate = Field(description="N s^2. Negative for a rotor that lifts when turning backwards.")
    torque_coefficient: float = Field(default=0.0, ge=0, le=1e6, description="N m s^2")
    drag_coefficient: float = Field(
        default=0.0, ge=0, le=1e6, description="N s^2/m. Times its speed, it resists the airspeed in its plane."
    )
    rolling_moment_coefficient: Coordinate = Field(default=0.0, description="N s^2. Likewise, for a torque.")
    time_constant_up: float = Field(default=0.0, ge=0, le=1e3, description="Of its lag as it gains speed, in s.")
    time_constant_down: float = Field(default=0.0, ge=0, le=1e3, description="Likewise, as it loses speed.")


def build_rotors(
    entries: Sequence[RotorKeys], described: Sequence[Rotor], tree: Tree, place: Place
) -> tuple[Rotor, ...]:
    """An entry replaces the described rotor of its joint."""
    turning = [name for name, joint in tree.moving.items() if joint.kind != "prismatic" and joint.ball_axis is None]
    rotors: dict[str, Rotor] = {}
    for index, keys in enumerate(entries):
        name, here = keys.joint, place / index / "joint"
        here.require(name, turning, "{} is not a revolute or continuous joint")
        if name in rotors:
            raise here.error(f"{name!r} is listed twice")
        rotors[name] = Rotor(**keys.model_dump())
    return tuple(({rotor.joint: rotor for rotor in described} | rotors).values())


def with_rotor_lag(robot: Robot) -> Robot:
    if not (rotors := [rotor for rotor in robot.rotors if rotor.time_constant_up or rotor.time_constant_down]):
        return robot
    keys = {
        "targets": tuple(rotor.joint for rotor in rotors),
        "up": tuple(rotor.time_constant_up for rotor in rotors),
        "down": tuple(rotor.time_constant_down for rotor in rotors),
    }
    lag = Plugin("controller", "lag of rotors", source=STOCK + "rotors", class_name="Lag", keys=keys, order=1)
    return replace(robot, plugins=(*robot.plugins, lag))
