"""Applies a description's <gazebo> and <ros2_control> tags, so that the world's settings can then override them."""

from dataclasses import replace

from ...data import Joint, Note, Robot, Rotor
from ...files.tags import Tag, TagError, Tags, plugin_name
from ...geometry.spatial import Tree
from ...robot.drive import DrivePlugin
from ...robot.keys import RobotKeys
from ..xacro.expansion import Document
from .drives import read_drive
from .friction import read_surfaces
from .ros2_control import read_control
from .sensors import SensorReader
from .stock.fitting import Fitting
from .stock.registry import with_stock_plugins

MOTOR_PLUGINS = "gazebomotormodel|multicoptermotormodel"
SYSTEMS = "imu|sensors|magnetometer|airpressure|navsat|contact|forcetorque"
NEEDLESS_PLUGINS = f"jointstatepublisher|posepublisher|({SYSTEMS})system|systems({SYSTEMS})$"


def with_tags(
    robot: Robot, tags: Tags, document: Document, keys: RobotKeys, step_rate: float
) -> tuple[Robot, DrivePlugin | None]:
    tree = Tree(robot.root, robot.links, robot.joints)
    joints, drive = dict(tree.moving), None
    read_springs(tags, joints)
    if "friction" not in keys.ignore_tags:
        robot = replace(robot, links=read_surfaces(tags, tree, keys.links))
    weightless = weightless_links(tags, tree)
    robot = replace(robot, links=tuple(replace(link, weightless=link.name in weightless) for link in robot.links))
    if "sensors" not in keys.ignore_tags:
        robot = replace(robot, sensors=SensorReader(tags, tree, step_rate).read())
    if "rotors" not in keys.ignore_tags:
        robot = replace(robot, rotors=read_rotors(tags, joints))
    robot = replace(robot, label=read_label(tags), ros_control=read_control(tags, joints, document))
    if "drive" not in keys.ignore_tags and (drive := read_drive(tags, tree)):
        robot = replace(robot, drive_topics=drive.topics)
        for name in joints.keys() & {*drive.keys.left, *drive.keys.right}:
            joints[name] = replace(joints[name], effort_limit=drive.torque or joints[name].effort_limit)
    if "plugins" not in keys.ignore_tags:
        robot = with_stock_plugins(Fitting(robot, tags, tree, joints, step_rate))
    for plugin in tags.plugins(NEEDLESS_PLUGINS):
        tags.dismiss(plugin_name(plugin), "not needed, since that work is built in", plugin)
    robot = replace(robot, fixed_base=is_static(tags), joints=tuple(joints.get(j.name, j) for j in robot.joints))
    return replace(robot, gazebo_topics=tuple(tags.aliases), notes=(*robot.notes, *tags.notes())), drive


def is_static(tags: Tags) -> bool:
    with tags.trying("<gazebo>"):
        if any(block.flag("static") for block in tags.gazebo if not block.get("reference")):
            tags.note(Note("assumed", "a fixed base, since <gazebo> says <static>"))
            return True
    return False


def weightless_links(tags: Tags, tree: Tree) -> set[str]:
    """<turnGravityOff> counts only where it is about a whole rigid body, since sensors' files carry it as a habit."""
    names, heads = set(), {tree.root, *(joint.child for joint in tree.moving.values())}
    for block in tags.gazebo:
        if (name := block.get("reference")) in tree.links:
            with tags.trying(f"link {name!r}"):
                if block.flag("gravity") is False or (name in heads and block.flag("turn_gravity_off")):
                    names.add(name)
    return names


def read_label(tags: Tags) -> str | None:
    for plugin in tags.plugins("labelsystem|systemslabel"):
        with tags.trying(plugin_name(plugin), plugin):
            return str(round(plugin.number("label", least=0, most=255) or 0))
    return None


def read_springs(tags: Tags, joints: dict[str, Joint]) -> None:
    for block in tags.gazebo:
        if joint := joints.get(block.get("reference")):
            with tags.trying(f"joint {joint.name!r}"):
                stiffness, rest = block.number("spring_stiffness", least=0), block.number("spring_reference")
                joints[joint.name] = replace(
                    joint, stiffness=stiffness or joint.stiffness, rest_position=rest or joint.rest_position
                )


def read_rotors(tags: Tags, joints: dict[str, Joint]) -> tuple[Rotor, ...]:
    """Also limits their joints' speeds."""
    rotors = {}
    for plugin in tags.plugins(MOTOR_PLUGINS):
        with tags.trying(plugin_name(plugin), plugin):
            joint = joints.get(name := plugin.text("joint_name"))
            if joint is None or joint.kind == "prismatic" or joint.ball_axis is not None:
                raise TagError(f"{name!r} is not a revolute or continuous joint")
            fastest = plugin.number("max_rot_velocity", least=0)
            rotors[name] = read_rotor(plugin, joint)
            joints[name] = replace(joint, velocity_limit=fastest or joint.velocity_limit)
    return tuple(rotors.values())


def read_rotor(plugin: Tag, joint: Joint) -> Rotor:
    """A rotor that turns its own way lifts along its link's z. Defaults are those of RotorS and gz-sim."""
    plugin.find("link_name")
    turning = plugin.text("turning_direction") or "cw"
    if turning not in ("cw", "ccw"):
        raise TagError(f"<turningDirection> is {turning!r}, not cw or ccw")
    if abs(joint.axis[2]) < 0.99:
        raise TagError(f"the axis of {joint.name!r} is not its link's z, along which the plug-in pushes")
    thrust, ratio = (plugin.number(f"{name}_constant", least=0, most=1e3) for name in ("motor", "moment"))
    thrust, ratio = 8.54858e-06 if thrust is None else thrust, 0.016 if ratio is None else ratio
    return Rotor(joint.name, thrust if (turning == "ccw") == (joint.axis[2] > 0) else -thrust, thrust * ratio)
