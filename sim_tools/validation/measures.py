"""What is measured with scales, a tape and a protractor."""

import math
from dataclasses import dataclass

from sim_core.assembly.transforms import link_transforms
from sim_core.description import data
from sim_core.description.data import Triple
from sim_core.description.geometry.spatial import triple
from sim_tools.validation.course import reach_of


@dataclass(frozen=True)
class JointRange:
    """None is no limit."""

    name: str
    type: str
    lower: float | None  # rad or m
    upper: float | None
    effort_limit: float | None
    velocity_limit: float | None


@dataclass(frozen=True)
class Measures:
    """With the joints as they start."""

    mass: float  # kg
    centre_of_gravity: Triple | None  # m, in the root link's frame; None with no mass
    centre_height: float | None  # m above its lowest collision shape
    size: Triple  # m, of its collision shapes along the root link's axes
    joints: tuple[JointRange, ...]


def _range_of(joint: data.Joint) -> JointRange:
    limits = (joint.lower, joint.upper, joint.effort_limit, joint.velocity_limit)
    return JointRange(joint.name, joint.kind, *(float(limit) if math.isfinite(limit) else None for limit in limits))


def measure(robot: data.Robot) -> Measures:
    frames, reach = link_transforms(robot), reach_of(robot)
    mass = math.fsum(link.inertial.mass for link in robot.links)
    moments = [link.inertial.mass * frames[link.name][:3] @ (*link.inertial.centre, 1.0) for link in robot.links]
    centre = triple(math.fsum(parts) / mass for parts in zip(*moments, strict=True)) if mass else None
    height = centre[2] + float(reach[5]) if centre and reach.any() else None
    joints = tuple(_range_of(joint) for joint in robot.joints if joint.kind != "fixed")
    return Measures(mass, centre, height, triple(reach[:3] + reach[3:]), joints)
