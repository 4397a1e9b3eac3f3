"""Applies a description's <gazebo> and <ros2_control> tags, so that the world's settings can then override them."""

from dataclasses import replace

from ...data import Joint, Note, Robot, Rotor
from ...files.tags import Tag, TagError, Tags, plugin_name
from ...geometry.spatial import Tree
from ...robot.drive import DrivePlugin
from ...robot.keys import RobotKeys
from ...robot.loops import LoopKeys
from ..xacro.expansion import Document
from .drives import read_drive
from .friction import read_surfaces
from .joints import read_added_joints, read_mimics, read_springs
from .links import is_anchored, with_link_tags
from .names import alias_joint_states, read_pose_publisher
from .ros2_control import read_control
from .sensors import SensorReader
from .stock.fitting import Fitting
from .stock.registry import with_stock_plugins

MOTOR_PLUGINS = "gazebomotormodel|multicoptermotormodel"
SYSTEMS = "imu|sensors|magnetometer|airpressure|navsat|contact|forcetorque"
NEEDLESS_PLUGINS = f"({SYSTEMS})system|systems({SYSTEMS})$"


def with_tags(
    robot: Robot, tags: Tags, document: Document, keys: RobotKeys, step_rate: float
) -> tuple[Robot, DrivePlugin | None, tuple[LoopKeys, ...]]:
    """The drive and the loops are left to be built with the world's own."""
    tree = Tree(robot.root, robot.links, robot.joints)
    joints, drive = dict(tree.moving), None
    read_springs(tags, joints)
    read_mimics(tags, joints)
    loops, is_welded = read_added_joints(tags, tree, joints)
    if "friction" not in keys.ignore_tags:
        robot = replace(robot, links=read_surfaces(tags, tree, keys.links))
    robot = replace(robot, links=with_link_tags(robot.links, tags, tree, keys))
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
    alias_joint_states(tags)
    robot = replace(robot, pose_publisher=read_pose_publisher(tags))
    for plugin in tags.plugins(NEEDLESS_PLUGINS):
        tags.dismiss(plugin_name(plugin), "not needed, since that work is built in", plugin)
    is_fixed = is_static(tags) or is_anchored(tags, tree) or is_welded
    robot = replace(robot, fixed_base=is_fixed, joints=tuple(joints.get(j.name, j) for j in robot.joints))
    return replace(robot, gazebo_topics=tuple(tags.aliases), notes=(*robot.notes, *tags.notes())), drive, loops


def is_static(tags: Tags) -> bool:
    with tags.trying("<gazebo>"):
        if any(block.flag("static") for block in tags.gazebo if not block.get("reference")):
            tags.note(Note("assumed", "a fixed base, since <gazebo> says <static>"))
            return True
    return False


def read_label(tags: Tags) -> str | None:
    for plugin in tags.plugins("labelsystem|systemslabel"):
        with tags.trying(plugin_name(plugin), plugin):
            return str(round(plugin.number("label", least=0, most=255) or 0))
    return None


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
