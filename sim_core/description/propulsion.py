"""A robot's thrusters and rotors."""

from collections.abc import Sequence

from .data import Rotor, Thruster
from .errors import Place, suggest
from .links import known_link
from .robot_schema import RotorKeys, ThrusterKeys
from .spatial import Tree, triple


def build_thrusters(entries: Sequence[ThrusterKeys], tree: Tree, place: Place) -> tuple[Thruster, ...]:
    thrusters: dict[str, Thruster] = {}
    for index, keys in enumerate(entries):
        name = keys.name or f"thruster_{index}"
        if name in thrusters or name in tree.moving:
            raise (place / index / "name").error(
                f"another thruster or a joint is named {name!r}; give each its own name"
            )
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


def build_rotors(
    entries: Sequence[RotorKeys], described: Sequence[Rotor], tree: Tree, place: Place
) -> tuple[Rotor, ...]:
    """An entry replaces the described rotor of its joint."""
    turning = [name for name, joint in tree.moving.items() if joint.kind != "prismatic" and joint.ball_axis is None]
    rotors: dict[str, Rotor] = {}
    for index, keys in enumerate(entries):
        name, here = keys.joint, place / index / "joint"
        if name not in turning:
            raise here.error(f"{name!r} is not a revolute or continuous joint. {suggest(name, turning)}")
        if name in rotors:
            raise here.error(f"{name!r} is listed twice")
        rotors[name] = Rotor(name, keys.thrust_coefficient, keys.torque_coefficient)
    return tuple(({rotor.joint: rotor for rotor in described} | rotors).values())
