"""Finds wheels, steering joints and belts from a robot's shapes. The root link's x is forward and its z is up."""

import copy
import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data import Floats, Geometry, Joint, Link, Robot, Track, Wheel
from ..errors import some
from ..geometry.spatial import AXES, Tree, extent, spokes, transform

ALIGNED = 0.98  # the cosine of 11 degrees, which leaves room for camber
ROUND = 0.9  # least to greatest reach about the axle: an octagon has 0.92, a square 0.71
FARTHEST = 1.6  # radii that any part of a wheel reaches, grousers included
ENDLESS = 1000.0  # rad; a revolute joint with more travel than this stands for a continuous one
TOUCHING = 1e-5  # m
TILT = 1e-3  # rad
USUAL_FRICTION = 0.8  # of the ground, which caps a wheel's own
DOWN = np.array([[0.0, 0.0, -1.0]])


class Rim(NamedTuple):
    radius: float
    centre: Floats  # in the root link's frame


def rim(tree: Tree, joint: Joint) -> Rim:
    """The largest collision shape that is round about the joint's axis. Without one, the radius is zero."""
    axis, pivot = tree.axis(joint), tree.pivot(joint)
    directions = np.vstack([axis, -axis, spokes(axis)])
    rims = [Rim(0.0, pivot)]
    for reach in tree.extents(tree.body(joint), directions):
        ahead, behind, *radii = reach - directions @ pivot
        if min(radii) > ROUND * max(radii):
            rims.append(Rim(float(np.mean(radii)), pivot + axis * (ahead - behind) / 2))
    return max(rims, key=lambda rim: rim.radius)


def is_endless(joint: Joint) -> bool:
    return joint.kind != "prismatic" and joint.upper - joint.lower >= ENDLESS


def swivel_of(tree: Tree, wheel: Joint) -> Joint | None:
    """The nearest upright hinge between a wheel and the root."""
    return tree.swivels[wheel.parent]


def trail(tree: Tree, wheel: Joint, swivel: Joint) -> float:
    """How far a wheel's axle passes from its swivel's axis."""
    return float(abs((tree.pivot(wheel) - tree.pivot(swivel)) @ np.cross(tree.axis(swivel), tree.axis(wheel))))


def is_caster(tree: Tree, wheel: Joint, swivel: Joint, largest_radius: float) -> bool:
    """A caster swivels without end, and either trails behind its swivel or is smaller than the other wheels."""
    if not is_endless(swivel):
        return False
    radius = rim(tree, wheel).radius
    return trail(tree, wheel, swivel) > radius / 10 or radius < 0.7 * largest_radius


def is_crank(tree: Tree, joint: Joint, radius: float) -> bool:
    """Whether it swings something far beyond its round shape, as the motor of a leg does."""
    directions = spokes(tree.axis(joint))
    farthest = directions @ tree.pivot(joint) + FARTHEST * radius

    def sticks_out(link: Link) -> bool:
        mass = [directions @ tree.centre(link)] if link.inertial.mass and link.name != joint.child else []
        return any((reach > farthest).any() for reach in tree.extents([link], directions) + mass)

    return any(map(sticks_out, reversed(tree.subtree(joint.child))))  # tips first, or a snake's cost would be quadratic


def ground_wheels(tree: Tree) -> list[Joint]:
    """The wheels that stand on the ground, less casters. A robot with a steered one that points askew has none."""
    floor = -max((float(reach[0]) for reach in tree.extents(tree.links.values(), DOWN)), default=0.0)
    rims = {joint: rim(tree, joint) for joint in tree.moving.values()}
    largest = max((rims[joint].radius for joint in rims if abs(tree.axis(joint)[1]) > ALIGNED), default=0.0)
    wheels = []
    for joint, (radius, centre) in rims.items():
        if not is_endless(joint) or abs(tree.axis(joint)[2]) > 0.5:
            continue
        swivel = swivel_of(tree, joint)
        if (
            not radius
            or centre[2] - radius > floor + radius / 2
            or is_crank(tree, joint, radius)
            or (swivel and is_caster(tree, joint, swivel, largest))
        ):
            continue
        aligned = abs(tree.axis(joint)[1]) > ALIGNED
        if swivel and not aligned:
            return []
        if aligned and not joint.mimic:
            wheels.append(joint)
    return wheels


def facing(tree: Tree, wheel: str) -> Tree:
    """The tree in axes that are turned about z, so that a positive speed of that wheel's joint rolls it along x."""
    if wheel not in tree.moving:
        return tree
    x, y, _ = tree.axis(tree.moving[wheel])
    turned, turn = copy.copy(tree), transform((0.0, 0.0, 0.0), (0.0, 0.0, math.atan2(x, y)))
    turned.frames = {name: turn @ frame for name, frame in tree.frames.items()}
    return turned


def why_no_wheels(tree: Tree) -> str | None:
    """For a robot in which none were found, but which seems to have some."""
    named = [joint for joint in tree.joints.values() if re.search("wheel|tyre|tire", joint.name + joint.child, re.I)]
    for joint in (joint for joint in named if joint.kind != "fixed" and abs(tree.axis(joint)[2]) <= 0.5):
        if (swivel := swivel_of(tree, joint)) and is_endless(swivel) and trail(tree, joint, swivel) > 0.0:
            continue
        if not rim(tree, joint).radius:
            return f"joint {joint.name!r} carries no collision shape that is round about its axis"
        if abs(tree.axis(joint)[1]) <= ALIGNED:
            return f"the axle of {joint.name!r} is not along the root link's y, so it does not roll the robot along x"
        if not is_endless(joint):
            return f"joint {joint.name!r} has stops, so it cannot roll on"
    fixed = [joint.child for joint in named if not tree.chains[joint.child]]
    return f"{some(map(repr, fixed))} cannot turn, being fixed to the root link" if fixed else None


def bounds(tree: Tree, link: str) -> tuple[Floats, Floats]:
    """The least and greatest corners of the box round a link's collision shapes."""
    reach = np.max(tree.extents([tree.links[link]], AXES), axis=0)
    return -reach[3:], reach[:3]


def belt_links(tree: Tree, sprocket: Joint) -> list[str]:
    """The links that could be a sprocket's belt: they collide, and are fixed to the body that carries it."""
    chain = tree.chains[sprocket.parent]
    return [name for name, link in tree.links.items() if link.collisions and tree.chains[name] == chain]


def belt_round(tree: Tree, sprocket: Joint) -> str | None:
    """The longest link that surrounds a sprocket, seen from the side, and lies beside the robot's centre line."""
    lengths = {}
    for link in belt_links(tree, sprocket):
        least, most = bounds(tree, link)
        margin = np.array([0.0, most[1] - least[1], 0.0])
        pivot = tree.pivot(sprocket)
        if least[1] * most[1] > 0 and np.all(least - margin <= pivot) and np.all(pivot <= most + margin):
            lengths[link] = most[0] - least[0]
    return max(lengths, key=lambda link: lengths[link], default=None)


def sprockets(tree: Tree) -> list[Joint]:
    """The first joint in each belt that turns without end about y. Any others are idlers."""
    by_belt: dict[str, Joint] = {}
    for joint in tree.moving.values():
        turns = is_endless(joint) and not joint.mimic and abs(tree.axis(joint)[1]) > ALIGNED
        if turns and (belt := belt_round(tree, joint)):
            by_belt.setdefault(belt, joint)
    return list(by_belt.values())


def _footprint(tree: Tree, wheel: Wheel, belt: str | None) -> list[tuple[float, float, float, float]]:
    """Where level ground's friction acts on a wheel or a belt, and its coefficients: x and y, ahead and sideways."""
    links = [tree.links[belt]] if belt else [link for link in tree.body(tree.moving[wheel.joint]) if link.collisions]
    if not links:
        return [(wheel.x, wheel.y, 1.0, 1.0)]
    places = [wheel.x]
    if belt:  # tilted a little, the ground meets one end of the patch on which a shape lay
        tilted = np.vstack([DOWN, DOWN + TILT * AXES[[0, 3]]])
        lengths = np.linalg.norm(tilted, axis=1)
        reaches, places = np.array(tree.extents(links, tilted / lengths[:, None])) * lengths, []
        for depth, front, back in reaches[reaches[:, 0] > reaches[:, 0].max() - TOUCHING]:
            middle, length = (front - back) / (2 * TILT), (front + back - 2 * depth) / TILT
            places += [middle - length / 4, middle + length / 4] if length > 0.01 else [middle]
    material = links[0].material
    along = tree.frames[material.direction_link or links[0].name][:3, :3] @ material.friction_direction
    frictions = material.friction, material.friction if material.cross_friction is None else material.cross_friction
    ahead, sideways = np.clip(frictions, 1e-3, USUAL_FRICTION)[:: -1 if abs(along[1]) > 0.7 else 1]
    return [(x, wheel.y, ahead, sideways) for x in places]


def creeps_sideways(tree: Tree, wheel: Wheel) -> bool:
    """Whether its slip compliance is chiefly along its axle, so that it hardly resists a turn."""
    for link in tree.body(tree.moving[wheel.joint]):
        if link.collisions and (slip := link.material.slip):
            along = tree.frames[link.material.direction_link or link.name][:3, :3] @ link.material.friction_direction
            sideways, ahead = (slip.along, slip.across)[:: 1 if abs(along[1]) > 0.7 else -1]
            return sideways > ahead
    return False


def skid_separation(tree: Tree, left: list[Wheel], right: list[Wheel], tracks: list[Track]) -> float:
    """The separation of two wheels that would turn as fast without skidding as these do with it; zero for one axle.

    Under Coulomb friction, a slow robot moves so that the least power is lost: the sum of each contact's friction times
    its speed of slip. That is found by reweighted least squares. Four wheels at (+-a, +-b) give 2 (b + a^2 / b).
    """
    belts = {track.joint: track.link for track in tracks}
    sides = [(wheel, 1.0) for wheel in left] + [(wheel, -1.0) for wheel in right]
    contacts = [(*point, side) for wheel, side in sides for point in _footprint(tree, wheel, belts.get(wheel.joint))]
    x, y, ahead, sideways, side = np.transpose(contacts)
    if np.ptp(x) < 0.05 * np.ptp(y):
        return 0.0
    centre = np.sum([tree.centre(link) * link.inertial.mass for link in tree.links.values()], axis=0) / tree.mass
    ones, zeros = np.ones_like(x), np.zeros_like(x)
    loads = np.maximum(np.linalg.pinv([ones, x, y]) @ np.append(1.0, centre[:2]), 1e-3)
    # With rims at -1 m/s on the left and 1 m/s on the right, friction times slip is motion @ twist - rims.
    motion = np.vstack([np.column_stack([ones, zeros, -y]), np.column_stack([zeros, ones, x])])
    motion *= np.append(ahead, sideways)[:, None]
    rims, slips = np.append(-side * ahead, zeros), ones
    for _ in range(100):
        weights = np.tile(np.sqrt(loads / (slips + 1e-3)), 2)
        twist = np.linalg.lstsq(motion * weights[:, None], rims * weights, rcond=None)[0]
        slips = np.hypot(*np.split(motion @ twist - rims, 2))
    return 2.0 / max(float(twist[2]), 0.2 / np.ptp(y))


@dataclass(frozen=True, eq=False)
class Tread:
    name: str
    joint: str
    direction: float  # +1 if a positive joint velocity rolls it forwards, otherwise -1
    radius: float  # m, of the rim without grousers, or of a track's sprocket
    is_track: bool
    carrier: str  # the link that holds its axle
    hub: Floats  # in the carrier's frame: at the middle of the rim or belt, x forwards and y leftwards along the axle
    links: tuple[str, ...]  # those that collide
    outline: tuple[tuple[str, Geometry], ...]  # the shapes of the rim or belt, each with its link


def treads_of(robot: Robot) -> list[Tread]:
    wheels = robot.drive.wheels if robot.drive else ()
    if not wheels:
        return []
    tree, belts = Tree(robot.root, robot.links, robot.joints), {track.joint: track.link for track in robot.tracks}
    names = _short_names([wheel.joint for wheel in wheels])
    return [_tread(tree, name, wheel, belts.get(wheel.joint)) for name, wheel in zip(names, wheels, strict=True)]


def _short_names(joints: list[str]) -> list[str]:
    """Without the words that every wheel's joint has, unless that would confuse one with another."""
    names = ["_".join(word for word in joint.split("_") if word.lower() not in ("wheel", "joint")) for joint in joints]
    clear = len(set(names)) == len(names) and all(
        name and (name == joint or name not in joints) for name, joint in zip(names, joints, strict=True)
    )
    return names if clear else joints


def _tread(tree: Tree, name: str, wheel: Wheel, belt: str | None) -> Tread:
    joint = tree.moving[wheel.joint]
    axle, links = wheel.direction * tree.axis(joint), [link for link in tree.body(joint) if link.collisions]
    if belt is None:
        # The drive's radius may have been tuned for odometry, so the shape's own comes first.
        radius, centre = rim(tree, joint)
        shapes = [(link.name, shape) for link in links for shape in link.collisions]
        around = spokes(axle)
        reaches = [extent(shape, tree.frames[link], around) - around @ centre for link, shape in shapes]
        outline = [part for part, reach in zip(shapes, reaches, strict=True) if reach.min() > ROUND * reach.max()]
    else:
        radius, centre = wheel.radius, np.mean(bounds(tree, belt), axis=0)
        links.append(tree.links[belt])
        outline = [(belt, shape) for shape in tree.links[belt].collisions]
    ahead = np.cross(axle, (0.0, 0.0, 1.0))
    ahead /= np.linalg.norm(ahead)
    hub = np.eye(4)
    hub[:3] = np.column_stack([ahead, axle, np.cross(ahead, axle), centre])
    return Tread(
        name=name,
        joint=joint.name,
        direction=wheel.direction,
        radius=radius or wheel.radius,
        is_track=belt is not None,
        carrier=joint.parent,
        hub=np.linalg.inv(tree.frames[joint.parent]) @ hub,
        links=tuple(link.name for link in links),
        outline=tuple(outline),
    )
