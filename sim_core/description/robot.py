"""A robot: its description, with the settings of its entry in a world file."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from .data import Joint, Note, Robot
from .drive import build_drive
from .drive_schema import DriveKeys
from .errors import Place, suggest
from .fields import GRAVITIES, RESERVED_NAMES
from .inertia import require_inertia
from .packages import Packages
from .schema import JointKeys, RobotKeys
from .sensors import build_sensors
from .spatial import Tree, spokes, transform
from .urdf import read_urdf

LEAST_REACH = 0.02  # m


def load_robot(path: Path | str) -> Robot:
    """Reads a URDF or xacro file on its own, with every setting at its default."""
    file = Packages().locate(str(path), Path.cwd()) if "://" in str(path) else Path(path)
    keys = RobotKeys.model_construct(description=str(file))
    robot = read_urdf(file, {}, Packages(files=[file]))
    return configure(robot, keys, 1000.0, Place(file), Place(file))


def build_robot(keys: RobotKeys, step_rate: float, place: Place, packages: Packages) -> Robot:
    with (place / "description").blame():
        file = packages.locate(keys.description, place.file.parent)
        robot = read_urdf(file, keys.xacro_args, packages.around(file))
    return configure(robot, keys, step_rate, place, Place(file))


def configure(robot: Robot, keys: RobotKeys, step_rate: float, place: Place, description: Place) -> Robot:
    notes = list(robot.notes)
    tree = Tree(robot.root, robot.links, robot.joints)
    anchored = robot.root == "world"
    fixed_base = anchored if keys.fixed_base is None else keys.fixed_base
    with description.blame():
        require_inertia(tree, fixed_base)
    if anchored and keys.fixed_base is None:
        notes.append(Note("assumed", "a fixed base, since the root link is `world`"))
    if not fixed_base and not any(link.collisions for link in robot.links):
        notes.append(Note("missing", "no link has a <collision>, so nothing holds the robot up"))

    for name in keys.joints:
        if name not in tree.moving:
            raise (place / "joints" / name).error(f"is not a moving joint of the robot. {suggest(name, tree.moving)}")
    joints = tuple(with_motor(joint, keys.joints.get(joint.name, JointKeys()), tree, notes) for joint in robot.joints)

    drive = None
    if keys.drive or not fixed_base:
        drive = build_drive(keys.drive or DriveKeys(), tree, place / "drive", notes)
    if keys.drive and keys.drive.type != "none" and not drive:
        raise (place / "drive").error("the wheels could not be inferred; name their joints in `left` and `right`")

    return replace(
        robot,
        name=keys.name or usable_name(robot.name),
        joints=joints,
        position=keys.position or ((0.0, 0.0, 0.0) if anchored else (0.0, 0.0)),
        rotation=transform((0, 0, 0), keys.rpy)[:3, :3].copy(),
        fixed_base=fixed_base,
        self_collision=keys.self_collision,
        drive=drive,
        sensors=build_sensors(keys.sensors, tree, step_rate, place / "sensors"),
        notes=tuple(notes),
    )


def usable_name(name: str) -> str:
    """The description's own name, made fit for a ROS namespace."""
    name = "_".join(re.findall("[A-Za-z0-9]+", name[:90]))
    return name if name[:1].isalpha() and name not in RESERVED_NAMES else f"robot_{name}".rstrip("_")


def with_motor(joint: Joint, keys: JointKeys, tree: Tree, notes: list[Note]) -> Joint:
    if joint.kind == "fixed":
        return joint
    limit = keys.effort_limit or joint.effort_limit
    if not limit:
        limit = sized_effort(joint, tree)
        unit = "N" if joint.kind == "prismatic" else "N m"
        notes.append(Note("assumed", f"joint {joint.name!r}: an effort limit of {limit:.3g} {unit}, as none is given"))
    return replace(joint, effort_limit=limit, kp=keys.kp, kd=keys.kd)


def sized_effort(joint: Joint, tree: Tree) -> float:
    """Enough to hold twice the robot's weight on Earth, at the farthest point that the joint moves."""
    force = 2 * tree.mass * GRAVITIES["earth"]
    if joint.kind == "prismatic":
        return force
    links, directions = tree.subtree(joint), spokes(tree.axis(joint))
    centres = [directions @ tree.centre(link) for link in links if link.inertial.mass]
    reach = np.max(np.array(centres + tree.extents(links, directions)) - directions @ tree.pivot(joint))
    return force * max(float(reach), LEAST_REACH)
