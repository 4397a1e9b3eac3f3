"""gz-sim's controllers of joints, with the tags and defaults of its src/systems.

Each topic commands the joint's own motor. A PID's proportional and derivative gains become that motor's, which the
solver treats implicitly, and a part adds the rest.
"""

import math
from dataclasses import replace
from typing import NamedTuple

from ....data import Joint
from ....files.tags import Tag, TagError
from ....inputs import Input, Term
from .fitting import MODEL, Fitting, number_or

FLOAT, FLOATS = "std_msgs/msg/Float64", "std_msgs/msg/Float64MultiArray"


class Pid(NamedTuple):
    """By their tags. As in gz-math, limits that are the wrong way round are none."""

    p_gain: float
    i_gain: float
    d_gain: float
    i_min: float = -1.0
    i_max: float = 1.0
    cmd_min: float = -1000.0
    cmd_max: float = 1000.0
    cmd_offset: float = 0.0

    def read(self, plugin: Tag, prefix: str = "") -> "Pid":
        """With these for defaults."""
        given = self._asdict().items()
        return Pid(*(number_or(plugin, prefix + tag, usual, 0.0 if "gain" in tag else -1e12) for tag, usual in given))


def _limits(lower: float, upper: float) -> tuple[float, float]:
    return (lower, upper) if lower <= upper else (-1e12, 1e12)


def fit_pid(fitting: Fitting, joint: Joint, pid: Pid, term: Term) -> None:
    """The difference of a velocity over a step is a further damping. Gazebo's integral is of the opposite sign."""
    (lower, upper), (least, most) = _limits(pid.cmd_min, pid.cmd_max), _limits(pid.i_min, pid.i_max)
    strongest = min(max(-lower, upper), joint.effort_limit or math.inf)
    kp, kd = (pid.p_gain, pid.d_gain) if term == "position" else (0.0, pid.p_gain + pid.d_gain * fitting.step_rate)
    fitting.joints[joint.name] = replace(joint, kp=kp, kd=kd, effort_limit=max(strongest, 1e-12))
    keys = {"target": joint.name, "of_position": term == "position", "p": pid.p_gain, "i": pid.i_gain, "d": pid.d_gain}
    keys |= {"least_integral": -most, "most_integral": -least, "lower": lower, "upper": upper}
    keys |= {"strongest": strongest, "offset": pid.cmd_offset, "inputs": (0.0,)}
    fitting.add_part("controller", "joints.Pid", f"pid of {joint.name}", keys)


def named_joints(plugin: Tag, fitting: Fitting) -> list[Joint]:
    """As in Gazebo, a name that is no joint's is passed over if another is."""
    names = list(dict.fromkeys(tag.written for tag in plugin.all("joint_name") if tag.written))
    if not names:
        raise TagError("it has no <joint_name>")
    return [fitting.joint(name) for name in [name for name in names if name in fitting.joints] or names]


def _add_topic(plugin: Tag, fitting: Fitting, joints: list[Joint], usual: str, term: Term, start: float) -> None:
    """With <use_actuator_msg>, the joints take one number of an array that several plug-ins share."""
    message, field, topic = FLOAT, "data", f"{MODEL}joint/{usual}"
    if plugin.flag("use_actuator_msg") and (place := plugin.number("actuator_number", least=0, most=1e3)) is not None:
        message, field, topic = FLOATS, f"data.{round(place)}", "/actuators"
    if below := plugin.text("sub_topic"):
        topic = MODEL + below
    topic, names = fitting.topic(plugin.text("topic") or topic), tuple(joint.name for joint in joints)
    fitting.add_input(Input(topic, message, (field,), joints=names, term=term, start=start))


def read_velocity_controller(plugin: Tag, fitting: Fitting) -> None:
    joints = named_joints(plugin, fitting)
    for joint in joints if plugin.flag("use_force_commands") else ():
        fit_pid(fitting, joint, Pid(1.0, 0.0, 0.0).read(plugin), "velocity")
    start = number_or(plugin, "initial_velocity", 0.0)
    _add_topic(plugin, fitting, joints, f"{joints[0].name}/cmd_vel", "velocity", start)


def read_position_controller(plugin: Tag, fitting: Fitting) -> None:
    """With <use_velocity_commands>, a joint goes straight to its target, at no more than <cmd_max>."""
    joints, pid = named_joints(plugin, fitting), Pid(1.0, 0.1, 0.01).read(plugin)
    if plugin.number("joint_index"):
        raise TagError("<joint_index> is not 0; name that axis's own joint, as `grouser check` lists it")
    for joint in joints:
        if not plugin.flag("use_velocity_commands"):
            fit_pid(fitting, joint, pid, "position")
        elif plugin.peek("cmd_max") and pid.cmd_max > 0.0:
            keys = {"target": joint.name, "speed": min(joint.velocity_limit, pid.cmd_max)}
            fitting.add_part("controller", "joints.Ramp", f"ramp of {joint.name}", keys)
    start = number_or(plugin, "initial_position", 0.0)
    _add_topic(plugin, fitting, joints, f"{joints[0].name}/0/cmd_pos", "position", start)


def read_joint_force(plugin: Tag, fitting: Fitting) -> None:
    """It adds to the effort of a PID on the same joint."""
    name = fitting.joint(plugin.text("joint_name")).name
    topic = fitting.topic(f"{MODEL}joint/{name}/cmd_force")
    if any(part.name == f"pid of {name}" for part in fitting.robot.plugins):
        fitting.add_input(Input(topic, FLOAT, ("data",), part=f"pid of {name}"))
    else:
        fitting.add_input(Input(topic, FLOAT, ("data",), joints=(name,), term="effort", start=0.0))
