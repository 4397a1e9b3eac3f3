"""A robot: its description, with the settings of its entry in a world file."""

import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from .board import with_board
from .data import Note, Robot
from .drive import with_drive
from .errors import Place
from .expansion import Document, read_xml
from .fields import RESERVED_NAMES
from .grousers import Footing, measure_wheels, with_grousers
from .inertia import require_inertia
from .joints import configure_joints, held
from .links import collision_exclusions, configure_links, refine_meshes
from .loops import close_loops
from .materials import Materials
from .packages import Packages
from .propulsion import build_rotors, build_thrusters
from .robot_schema import RobotKeys
from .sensors import build_sensors
from .spatial import Tree, transform
from .urdf import read_urdf


def load_robot(path: Path | str) -> Robot:
    """Reads a URDF or xacro file on its own, with every setting at its default."""
    file = Packages().locate(str(path), Path.cwd()) if "://" in str(path) else Path(path)
    keys = RobotKeys.model_construct(description=str(file))
    return robot_from(read_xml(file, {}, Packages(files=[file])), keys, 1000.0, Place(file), {}, "rigid")


def build_robot(
    keys: RobotKeys, step_rate: float, place: Place, packages: Packages, materials: Materials, footing: Footing
) -> Robot:
    with (place / "description").blame():
        file = packages.locate(keys.description, place.file.parent)
        document = read_xml(file, keys.xacro_args, packages.around(file))
    return robot_from(document, keys, step_rate, place, materials, footing)


def robot_from(
    document: Document, keys: RobotKeys, step_rate: float, place: Place, materials: Materials, footing: Footing
) -> Robot:
    """`document` holds a URDF tree, which is used up. `place` is where the keys stand, or else the document's file."""
    description = Place(document.file)
    with (place / "description").blame() if place.keys else nullcontext():
        robot, compounds = read_urdf(document, keys)
    notes = list(robot.notes)
    robot = replace(robot, joints=held(robot.joints)) if keys.hold else robot
    tree = Tree(robot.root, robot.links, robot.joints)
    anchored = robot.root == "world"
    fixed_base = anchored if keys.fixed_base is None else keys.fixed_base
    with description.blame():
        require_inertia(tree, fixed_base)
    if anchored and keys.fixed_base is None:
        notes.append(Note("assumed", "a fixed base, since the root link is `world`"))
    if not fixed_base and not any(link.collisions for link in robot.links):
        notes.append(Note("missing", "no link has a <collision>, so nothing holds the robot up"))

    joints = configure_joints(robot.joints, compounds, keys.joints, tree, place / "joints", notes)
    links = configure_links(keys.links, materials, tree, place / "links")
    tree = Tree(robot.root, links, joints)
    loops, joints = close_loops(keys.loops, tree, joints, place / "loops", notes)

    links, doubts = measure_wheels(keys, tree, footing, notes)
    tree = Tree(robot.root, links, joints)
    with description.blame():
        links = refine_meshes(keys.links, tree, notes, on_grains=footing == "grains")

    robot = replace(
        robot,
        name=keys.name or usable_name(robot.name),
        links=links,
        joints=joints,
        position=keys.position or robot.position,
        rotation=transform((0, 0, 0), keys.rpy)[:3, :3] @ robot.rotation,
        fixed_base=fixed_base,
        self_collision=keys.self_collision,
        collision_exclusions=collision_exclusions(keys, tree, place / "collision_exclusions", notes),
        loops=loops,
        thrusters=build_thrusters(keys.thrusters, tree, place / "thrusters"),
        rotors=build_rotors(keys.rotors, tree, place / "rotors"),
        sensors=build_sensors(keys.sensors, tree, step_rate, place / "sensors"),
        notes=tuple(notes),
    )
    robot = with_drive(robot, keys.drive, place / "drive")
    robot = with_board(robot, keys.board, step_rate, place / "board")
    return with_grousers(robot, keys.links, doubts, footing, place / "links")


def usable_name(name: str) -> str:
    """The description's own name, made fit for a ROS namespace."""
    name = "_".join(re.findall("[A-Za-z0-9]+", name[:90]))
    return name if name[:1].isalpha() and name not in RESERVED_NAMES else f"robot_{name}".rstrip("_")
