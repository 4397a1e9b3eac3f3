"""Finds wheels, steering joints and belts from a robot's shapes. The root link's x is forward and its z is up."""

from typing import NamedTuple

import numpy as np

from .data import Floats, Joint
from .spatial import AXES, Tree, spokes

ALIGNED = 0.98  # the cosine of 11 degrees, which leaves room for camber
ROUND = 0.9  # least to greatest reach about the axle: an octagon has 0.92, a square 0.71
ENDLESS = 1000.0  # rad; a revolute joint with more travel than this stands for a continuous one
DOWN = np.array([[0.0, 0.0, -1.0]])


class Rim(NamedTuple):
    radius: float
    centre: Floats  # in the root link's frame


def rim(tree: Tree, joint: Joint) -> Rim:
    """The largest collision shape that is round about the joint's axis. Without one, the radius is zero."""
    axis, pivot = tree.axis(joint), tree.pivot(joint)
    directions = np.vstack([axis, -axis, spokes(axis)])
    rims = [Rim(0.0, pivot)]
    for extent in tree.extents(tree.body(joint), directions):
        ahead, behind, *radii = extent - directions @ pivot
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


def ground_wheels(tree: Tree) -> list[Joint]:
    """The wheels that stand on the ground, less casters. A robot with a steered one that points askew has none."""
    floor = -max((float(extent[0]) for extent in tree.extents(tree.links.values(), DOWN)), default=0.0)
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
            or (swivel and is_caster(tree, joint, swivel, largest))
        ):
            continue
        aligned = abs(tree.axis(joint)[1]) > ALIGNED
        if swivel and not aligned:
            return []
        if aligned and not joint.mimic:
            wheels.append(joint)
    return wheels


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
