"""The Jacobians of seeded random worlds, beside central differences that go through the public interface. Then what
holding the soil's history costs a trajectory's gradient.

python -m benchmarks.derivatives [--seeds 40]
"""

import argparse
import itertools
import logging
import sys
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.worlds import Keys, build_world, say_verdict
from sim_core import Simulation
from sim_core.api.simulation import engine_of
from sim_core.description.data import Floats

TOLERANCE = 1e-5
KINK = 1e-3  # between the slopes on the two sides, as `Errors.block`
GROUND: Keys = {"model": "rigid", "size": [20, 20], "friction": 0.6}
DC_MOTOR: Keys = {"voltage": 12, "resistance": 2, "torque_constant": 0.05, "gear_ratio": 20, "rotor_inertia": 1e-5}
KINDS: dict[str, Keys] = {
    "in the air": {},
    "on the ground": {"terrain": GROUND},
    "penalty contact": {"terrain": GROUND, "physics": {"contact": "penalty"}},
    "implicit Euler": {"terrain": GROUND, "physics": {"integrator": "implicit_euler"}},
    "explicit Euler": {"terrain": GROUND, "physics": {"integrator": "explicit_euler"}},
    "Runge-Kutta": {"terrain": GROUND, "physics": {"integrator": "rk4"}},
}


def _numbers(values: Any) -> str:
    return " ".join(map(repr, np.ravel(values).tolist()))


def _origin(random: np.random.Generator, reach: float) -> str:
    return f'<origin xyz="{_numbers(random.normal(0.0, reach, 3))}" rpy="{_numbers(random.normal(size=3))}"/>'


def _link(random: np.random.Generator, name: str) -> str:
    xx, yy, zz = random.uniform(0.006, 0.01, 3)
    shapes = '<sphere radius="0.08"/>', '<box size="0.2 0.1 0.15"/>', '<cylinder radius="0.07" length="0.15"/>'
    return (
        f'<link name="{name}"><inertial>{_origin(random, 0.03)}<mass value="{random.uniform(0.5, 3.0)}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
        f"<collision>{_origin(random, 0.02)}<geometry>{random.choice(shapes)}</geometry></collision></link>"
    )


def _joint_keys(random: np.random.Generator) -> Keys:
    options: list[Keys] = [
        {"kp": 60.0, "kd": 2.0},
        {"damping": 0.2, "stiffness": 4.0},
        {"friction": 0.3},
        {"lower": -0.05, "upper": 0.05},
        {"effort_limit": 0.7},
        {"rate_limit": 50.0},
        {"motor": DC_MOTOR},
    ]
    keys = {name: value for option in options if random.random() < 0.25 for name, value in option.items()}
    others: list[Keys] = [{"type": "spherical", "stiffness": 2.0}, {"control": "inverse_dynamics", "kp": 25, "kd": 10}]
    return [keys, *others][random.choice(3, p=[0.85, 0.1, 0.05])]


def random_world(kind: str, seed: int) -> Simulation:
    """A tree of three to eight links with motors, springs and stops, and up to two loose objects, after a while."""
    random = np.random.default_rng([seed, list(KINDS).index(kind)])
    parts, joints, plain = [_link(random, "l0")], dict[str, Keys](), list[str]()
    for index in range(1, int(random.integers(3, 9))):
        name, keys = f"j{index}", _joint_keys(random)
        mimics = bool(plain) and not keys and random.random() < 0.5
        parts += [
            _link(random, f"l{index}"),
            f'<joint name="{name}" type="{"prismatic" if random.random() < 0.15 else "revolute"}">'
            f'<parent link="l{random.integers(index)}"/><child link="l{index}"/>{_origin(random, 0.15)}'
            '<axis xyz="0 0.6 0.8"/><limit lower="-3" upper="3" effort="30" velocity="20"/>'
            + (f'<mimic joint="{plain[0]}" multiplier="0.5"/>' if mimics else "")
            + "</joint>",
        ]
        joints[name] = keys
        plain += [] if mimics or "type" in keys else [name]
    entry: Keys = {"urdf": f'<robot name="tree">{"".join(random.permutation(parts))}</robot>', "joints": joints}
    entry |= {"fixed_base": bool(random.random() < 0.3), "self_collision": bool(random.random() < 0.3)}
    shapes: list[Keys] = [{"box": [0.3, 0.2, 0.1], "drag": {"linear": 2.0}}, {"sphere": 0.1, "rolling_friction": 0.01}]
    objects = [
        {"name": f"thing_{number}", "mass": 1.5, "position": [*random.normal(0.0, 0.1, 2).tolist(), 0.9 + 0.4 * number]}
        | {"angular_velocity": random.normal(0.0, 3.0, 3).tolist(), **shapes[number]}
        for number in range(random.integers(3))
    ]
    sim = Simulation(build_world(robot=entry, objects=objects, **KINDS[kind]))
    robot = sim.robots["robot"]
    for name in plain:
        robot.command(**{random.choice(["positions", "velocities", "efforts"]): {name: random.normal(0.0, 0.5)}})
    sim.step(int(random.integers(100, 900)))
    return sim


class Coordinates:
    """The tangent that `linearise` documents, made of poses and joint states."""

    def __init__(self, sim: Simulation) -> None:
        self._sim, self._robots = sim, list(sim.robots.values())
        self._entities: list[Any] = [
            *self._robots,
            *(each for each in sim.objects.values() if each.description.inertial),
        ]

    def _floats(self, entity: Any) -> bool:
        return entity not in self._robots or not entity.description.fixed_base

    def _balls(self, robot: Any) -> list[slice]:
        return [slice(at, at + 3) for at, name in enumerate(robot.joint_names) if name.endswith("_rx")]

    def read(self) -> list[Any]:
        joints = [(robot.joint_positions, robot.joint_velocities) for robot in self._robots]
        return [
            (entity.pose, *(joints[at] if at < len(joints) else ([], []))) for at, entity in enumerate(self._entities)
        ]

    def between(self, start: list[Any], end: list[Any]) -> Floats:
        moves, changes = [], []
        for entity, (old, *old_joints), (new, *new_joints) in zip(self._entities, start, end, strict=True):
            if self._floats(entity):
                turn = Rotation.from_quat(new.quaternion) * Rotation.from_quat(old.quaternion).inv()
                moves += [*new.position - old.position, *turn.as_rotvec()]
                changes += [*new.linear_velocity - old.linear_velocity, *new.angular_velocity - old.angular_velocity]
            angles, rates = np.subtract(new_joints, old_joints)
            for ball in self._balls(entity) if len(angles) else ():
                first, last = (Rotation.from_euler("XYZ", joints[0][ball]) for joints in (old_joints, new_joints))
                angles[ball] = (last * first.inv()).as_rotvec()
            moves, changes = [*moves, *angles], [*changes, *rates]
        return np.array(moves + changes)

    def displace(self, tangent: Floats) -> None:
        left = tangent.reshape(2, -1)
        for entity, (pose, angles, rates) in zip(self._entities, self.read(), strict=True):
            if self._floats(entity):
                (move, change), left = left[:, :6], left[:, 6:]
                turn = Rotation.from_rotvec(move[3:]) * Rotation.from_quat(pose.quaternion)
                velocities = pose.linear_velocity + change[:3], pose.angular_velocity + change[3:]
                entity.set_state(pose.position + move[:3], turn.as_quat(), *velocities)
            if count := len(angles):
                (move, change), left, names = left[:, :count], left[:, count:], entity.joint_names
                moved = angles + move
                for ball in self._balls(entity):
                    turn = Rotation.from_rotvec(move[ball]) * Rotation.from_euler("XYZ", angles[ball])
                    moved[ball] = turn.as_euler("XYZ")
                entity.set_joint_state(
                    dict(zip(names, moved, strict=True)), dict(zip(names, rates + change, strict=True))
                )


def one_sided(sim: Simulation, sizes: Any = (1e-9, 1e-7, 1e-5)) -> Floats:
    """A beside B, backwards and then forwards, by steps of these sizes in a position, a velocity and an effort."""
    start, coordinates, parts = sim.snapshot(), Coordinates(sim), engine_of(sim).assembly
    rows = len(coordinates.between(*[coordinates.read()] * 2))

    def end(column: int, amount: float) -> list[Any]:
        sim.restore(start)
        coordinates.displace(amount * (np.arange(rows) == column))
        if column >= rows:  # no public call adds to a command, and keeps the rest of it
            parts.control.commands.array["effort"][column - rows] += amount
        sim.step()
        return coordinates.read()

    steps, middle = np.repeat(sizes, [rows // 2, rows // 2, len(parts.model.joints)]), end(0, 0.0)
    sides = [
        [coordinates.between(middle, end(at, size)) / size for at, size in enumerate(own)] for own in (-steps, steps)
    ]
    sim.restore(start)
    return np.transpose(sides, (0, 2, 1))


class Errors(NamedTuple):
    """The largest error of an entry, as a share of the largest entry."""

    whole: float  # of A or of B
    block: float  # of A's columns for the positions, of those for the velocities, or of B


def errors_of(found: Floats, expected: Floats) -> Errors:
    def worst(*edges: int) -> float:
        pairs = zip(np.hsplit(found - expected, edges), np.hsplit(expected, edges), strict=True)
        return max(float(np.abs(error).max(initial=0.0) / np.abs(size).max(initial=1e-4)) for error, size in pairs)

    return Errors(worst(len(found)), worst(len(found) // 2, len(found)))


def checked_errors(sim: Simulation) -> Errors | None:
    """None within 1e-8 m or rad of a kink, such as a change of contact, where the slopes on the two sides differ."""
    found, sides = np.hstack(sim.linearise()), one_sided(sim)
    errors = errors_of(found, sides.mean(axis=0))
    if errors.block > TOLERANCE:
        sides = one_sided(sim, (1e-8, 1e-7, 1e-5))
    return errors if errors_of(*sides).block < KINK else None


def check_random_worlds(seeds: range) -> bool:
    worlds = (random_world(kind, seed) for kind, seed in itertools.product(KINDS, seeds))
    whole, block = np.transpose([errors for sim in worlds if (errors := checked_errors(sim))])
    figure = (
        f"{(whole < TOLERANCE).sum()} of {len(whole)}; median {np.median(whole):.0e}, worst {whole.max():.0e}, or by "
        f"blocks {np.median(block):.0e} and {block.max():.0e}; {len(KINDS) * len(seeds) - len(whole)} more at a kink"
    )
    return say_verdict(f"Jacobians are within {TOLERANCE:g} of central differences", figure, whole.max() < TOLERANCE)


def rover_on(terrain: Keys, settling: int = 100) -> Simulation:
    rover = {"description": "package://grouser/urdf/skid_rover.urdf.xacro"}
    sim = Simulation(build_world(robot=rover, terrain={"size": [20, 20], **terrain}, timestep=0.004))
    sim.step(settling)
    return sim


def drive_gradient(sim: Simulation, **keys: Any) -> Any:
    """Of x + y, summed over eight periods of 0.2 s on an arc, by the twists."""
    return sim.gradient(
        lambda own, twist: own.robots["robot"].command_twist(*twist),
        lambda own, _: own.robots["robot"].pose.position[:2].sum(),
        np.tile([0.5, 0.4], (8, 1)),
        50,
        **keys,
    )


def report_soils() -> None:
    for soil in ("", "grc3", "dry_sand", "dust"):
        sim = rover_on({"soil": soil, "cell": 0.04} if soil else GROUND)
        followed = drive_gradient(sim, method="differences").commands
        others = drive_gradient(sim, method="adjoint"), drive_gradient(sim, size=2.0 ** (-4 if soil else -21))
        held, halved = (np.linalg.norm(other.commands - followed) / np.linalg.norm(followed) for other in others)
        sim.robots["robot"].command_twist(0.5, 0.4)
        sim.step(100)
        sizes = (1e-6, 1e-4, 1e-4) if soil else (1e-9, 1e-7, 1e-5)
        found, (expected, other) = (
            np.hstack(sim.linearise()),
            (one_sided(sim, np.multiply(sizes, by)).mean(0) for by in (1, 2)),
        )
        error, doubled = (errors_of(each, expected).whole for each in (found, other))
        print(
            f"{soil or 'rigid ground'}: the adjoint is {held:.2g} from whole trajectories, which change by "
            f"{halved:.2g} at half the size; the Jacobians are {error:.1g} from central differences, which change by "
            f"{doubled:.1g} at twice the size"
        )


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first", type=int, default=0, help="seed")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # of links that overlap at the start
    passed = check_random_worlds(range(options.first, options.first + options.seeds))
    report_soils()
    return passed


if __name__ == "__main__":
    sys.exit(not main())
