"""gz-sim's LiftDrag and Thruster, with the tags and defaults of its src/systems."""

import math
from typing import Any

import numpy as np

from ....files.tags import Tag, TagError
from ....inputs import FLOAT, Input
from .fitting import MODEL, Fitting, number_or, vector_or_zero

AEROFOIL = {"area": 1.0, "air_density": 1.2041, "a0": 0.0, "alpha_stall": math.pi / 2, "control_joint_rad_to_cl": 4.0}
AEROFOIL |= {"cla": 1.0, "cda": 0.01, "cma": 0.0, "cla_stall": 0.0, "cda_stall": 1.0, "cma_stall": 0.0, "cm_delta": 0.0}
REPORT_RATE = 100.0  # Hz; Gazebo's is every step


def _unscoped(fitting: Fitting, name: str) -> str:
    """Classic's files put the model's name first."""
    return name if name in fitting.tree.links or name in fitting.joints else name.partition("::")[2] or name


def read_lift_drag(plugin: Tag, fitting: Fitting) -> None:
    link, flap = (_unscoped(fitting, plugin.text(tag)) for tag in ("link_name", "control_joint_name"))
    if flap and flap not in fitting.joints:
        raise TagError(f"{flap!r} is not a moving joint")
    keys: dict[str, Any] = {tag: number_or(plugin, tag, usual) for tag, usual in AEROFOIL.items()}
    keys["radial_symmetry"] = bool(plugin.flag("radial_symmetry"))
    for tag, usual in (("forward", (1.0, 0.0, 0.0)), ("upward", (0.0, 0.0, 1.0))):
        vector = np.array(vector_or_zero(plugin, tag) if plugin.peek(tag) else usual)
        keys[tag] = (vector / max(float(np.linalg.norm(vector)), 1e-12)).tolist()
    place = {"link": fitting.link(link), "joint": flap or None, "position": vector_or_zero(plugin, "cp")}
    fitting.add_part("force", "fluids.Aerofoil", f"aerofoil on {link}", keys, **place)


def read_thruster(plugin: Tag, fitting: Fitting) -> None:
    joint, takes_speed = fitting.joint(plugin.text("joint_name")), bool(plugin.flag("use_angvel_cmd"))
    lower, upper = number_or(plugin, "min_thrust_cmd", -1e3), number_or(plugin, "max_thrust_cmd", 1e3)
    diameter, coefficient = number_or(plugin, "propeller_diameter", 0.02, 1e-9), plugin.number("thrust_coefficient")
    slope = number_or(plugin, "alpha_2", 0.0) * (1.0 - number_or(plugin, "wake_fraction", 0.2)) / diameter
    in_joint, deadband = bool(plugin.flag("velocity_control")), plugin.number("deadband")
    moment = float(joint.axis @ fitting.tree.links[joint.child].inertial.tensor @ joint.axis)
    keys = {
        "takes_speed": takes_speed,
        "lower": lower if lower <= upper else -1e3,
        "upper": upper if lower <= upper else 1e3,
        "size": number_or(plugin, "fluid_density", 1e3, 0.0) * diameter**4,
        "coefficient": number_or(plugin, "alpha_1", 1.0) if coefficient is None else coefficient,
        "advance_slope": slope if coefficient is None else 0.0,
        "deadband": deadband or 0.0,
        "gain": 1e3 * max(moment * fitting.step_rate, joint.damping)
        if in_joint
        else number_or(plugin, "p_gain", 0.1, 0.0),
        "in_joint": in_joint,
        "inputs": (0.0, float(deadband is not None)),
    }
    part = fitting.add_part("force", "fluids.Propeller", f"propeller on {joint.name}", keys, joint=joint.name)
    space, own = plugin.text("namespace"), plugin.text("topic")
    stem = f"/{space or '{model}'}/{own}" if own else f"{f'/model/{space}/' if space else MODEL}joint/{joint.name}"
    command = stem if own else f"{stem}/{'cmd_vel' if takes_speed else 'cmd_thrust'}"
    fitting.add_input(Input(fitting.topic(command), FLOAT, ("data",), part))
    fitting.add_input(Input(fitting.topic(f"{stem}/enable_deadband"), "std_msgs/msg/Bool", ("data",), part, 1))
    report = fitting.topic(f"{stem}/{'force' if takes_speed else 'ang_vel'}")
    fitting.add_reading("fluids.PropellerReport", report, REPORT_RATE, {}, watches=part)
