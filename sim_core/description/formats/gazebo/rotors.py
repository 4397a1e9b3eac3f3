"""gz-sim's MulticopterMotorModel and RotorS's motor model, which have the same tags and defaults."""

from dataclasses import replace

from ...data import Joint, Robot, Rotor
from ...files.tags import Tag, TagError, plugin_name
from ...inputs import Input
from .stock.fitting import Fitting, number_or, ros_name

MOTOR_PLUGINS = "gazebomotormodel|multicoptermotormodel"
ACTUATORS = "actuator_msgs/msg/Actuators"


def with_rotors(fitting: Fitting) -> Robot:
    for plugin in fitting.tags.plugins(MOTOR_PLUGINS):
        with fitting.tags.trying(plugin_name(plugin), plugin):
            _read_motor(plugin, fitting)
    return fitting.robot


def _read_motor(plugin: Tag, fitting: Fitting) -> None:
    joint = fitting.joints.get(name := plugin.text("joint_name"))
    if joint is None or joint.kind == "prismatic" or joint.ball_axis is not None:
        raise TagError(f"{name!r} is not a revolute or continuous joint")
    if (turning := plugin.text("turning_direction") or "cw") not in ("cw", "ccw"):
        raise TagError(f"<turningDirection> is {turning!r}, not cw or ccw")
    if (kind := plugin.text("motor_type") or "velocity") != "velocity":
        raise TagError(f"<motorType> is {kind!r}, and only velocity is supported")
    if abs(joint.axis[2]) < 0.99:
        raise TagError(f"the axis of {name!r} is not its link's z, along which the plug-in pushes")
    sign = 1.0 if turning == "ccw" else -1.0
    rotor, fastest = _rotor(plugin, joint, sign), plugin.number("max_rot_velocity", least=0) or 838.0
    slowdown = number_or(plugin, "rotor_velocity_slowdown_sim", 10.0, 1e-3)
    _add_topic(plugin, fitting, name, sign)
    if all(other.joint != name for other in fitting.robot.rotors):
        _speed_up(fitting, replace(joint, velocity_limit=fastest), slowdown)
    others = (other for other in fitting.robot.rotors if other.joint != name)
    fitting.robot = replace(fitting.robot, rotors=(*others, rotor))


def _rotor(plugin: Tag, joint: Joint, sign: float) -> Rotor:
    """One that turns its own way lifts along its link's z."""
    plugin.find("link_name")
    thrust, ratio = (plugin.number(f"{name}_constant", least=0, most=1e3) for name in ("motor", "moment"))
    thrust, ratio = 8.54858e-06 if thrust is None else thrust, 0.016 if ratio is None else ratio
    return Rotor(
        joint.name,
        thrust * sign if joint.axis[2] > 0 else -thrust * sign,
        thrust * ratio,
        drag_coefficient=number_or(plugin, "rotor_drag_coefficient", 1e-4, 0.0),
        rolling_moment_coefficient=number_or(plugin, "rolling_moment_coefficient", 1e-6),
        time_constant_up=number_or(plugin, "time_constant_up", 1 / 80, 0.0),
        time_constant_down=number_or(plugin, "time_constant_down", 1 / 40, 0.0),
    )


def _speed_up(fitting: Fitting, joint: Joint, slowdown: float) -> None:
    """Gazebo turns the joint more slowly than the rotor. Here it has the true speed, and the same angular momentum."""
    spinning = {link.name for link in fitting.tree.body(fitting.tree.moving[joint.name])}
    links = (
        replace(link, inertial=replace(link.inertial, tensor=link.inertial.tensor / slowdown))
        if link.name in spinning
        else link
        for link in fitting.robot.links
    )
    fitting.robot = replace(fitting.robot, links=tuple(links))
    fitting.joints[joint.name] = replace(joint, damping=joint.damping / slowdown)


def _add_topic(plugin: Tag, fitting: Fitting, joint: str, sign: float) -> None:
    place = round(plugin.number("actuator_number", "motor_number", least=0, most=1e3) or 0)
    below, owner = plugin.text("command_sub_topic").strip("/"), plugin.text("robot_namespace").strip("/") or "{model}"
    topic = ros_name(below) or "command/motor_speed"
    fitting.add_input(Input(topic, ACTUATORS, (f"velocity.{place}",), joints=(joint,), term="velocity", scale=sign))
    fitting.tags.alias(f"/{owner}/{below or topic}", topic)
