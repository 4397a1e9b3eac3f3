"""The differential drive: named in the world file, or inferred from the wheels. The root link's x is forward."""

from typing import NamedTuple

import numpy as np

from .data import Floats, Joint, Note
from .drive_data import Drive, Wheel
from .drive_schema import DriveKeys
from .errors import Place, suggest
from .spatial import Tree, spokes

ALIGNED = 0.98  # the cosine of 11 degrees, which leaves room for camber
ROUND = 0.9  # least to greatest reach about the axle: an octagon has 0.92, a square 0.71
ENDLESS = 1000.0  # rad; a revolute joint with more travel than this stands for a continuous one
DOWN = np.array([[0.0, 0.0, -1.0]])


class Rim(NamedTuple):
    radius: float
    centre: Floats  # in the root link's frame


def build_drive(keys: DriveKeys, tree: Tree, place: Place, notes: list[Note]) -> Drive | None:
    if keys.type == "none":
        return None
    if keys.left or keys.right:
        left, right = (named_side(keys, side, tree, place / side) for side in ("left", "right"))
    else:
        left, right = infer_sides(tree)
        if not (left and right):
            return None
        sides = (", ".join(joint.name for joint in side) for side in (left, right))
        notes.append(Note("assumed", "a differential drive, from the wheels: left {}; right {}".format(*sides)))

    def wheel(joint: Joint, y: float) -> Wheel:
        radius = keys.wheel_radius or rim(tree, joint).radius
        if not radius:
            raise place.error(f"joint {joint.name!r} carries no round collision shape; give wheel_radius")
        return Wheel(joint.name, radius, float(np.sign(tree.axis(joint)[1])), y=y)

    left_y, right_y = (float(np.mean([rim(tree, joint).centre[1] for joint in side])) for side in (left, right))
    if left_y < right_y:
        raise place.error(f"the left wheels, at y = {left_y:.3g}, are to the right of the right ones; swap the sides")
    separation = keys.wheel_separation or left_y - right_y
    if separation < 1e-4:
        raise place.error("the left and right wheels are in one line; give wheel_separation")
    half = separation * keys.separation_multiplier / 2
    return Drive("differential", (*(wheel(joint, half) for joint in left), *(wheel(joint, -half) for joint in right)))


def named_side(keys: DriveKeys, side: str, tree: Tree, place: Place) -> list[Joint]:
    names = getattr(keys, side)
    if not names:
        raise place.error("needs at least one wheel joint, since the other side is given")
    turning = {name: joint for name, joint in tree.moving.items() if joint.kind != "prismatic"}
    for index, name in enumerate(names):
        if name not in turning:
            raise (place / index).error(f"{name!r} is not a revolute or continuous joint. {suggest(name, turning)}")
        if (keys.left + keys.right).count(name) > 1:
            raise (place / index).error(f"{name!r} is listed twice")
        if abs(tree.axis(turning[name])[1]) < 0.5:
            raise (place / index).error(f"{name!r} cannot roll the robot forward: its axis is not along the root's y")
    return [turning[name] for name in names]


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


def infer_sides(tree: Tree) -> tuple[list[Joint], list[Joint]]:
    """The left and right wheels that stand on the ground. A robot with any steered wheel has none."""
    floor = -max((float(extent[0]) for extent in tree.extents(tree.links.values(), DOWN)), default=0.0)
    lateral: dict[Joint, float] = {}
    for joint in tree.moving.values():
        if joint.kind == "prismatic" or joint.upper - joint.lower < ENDLESS or abs(tree.axis(joint)[2]) > 0.5:
            continue
        radius, centre = rim(tree, joint)
        if not radius or centre[2] - radius > floor + radius / 2:
            continue
        above = tree.chains[joint.parent]
        swivels = [other for other in above if other.kind != "prismatic" and abs(tree.axis(other)[2]) > 0.5]
        if swivels and not is_caster(tree, joint, swivels[-1]):
            return [], []
        if not swivels and not joint.mimic and abs(tree.axis(joint)[1]) > ALIGNED:
            lateral[joint] = centre[1]
    if not lateral:
        return [], []
    least, most = min(lateral.values()), max(lateral.values())
    middle, margin = (least + most) / 2, max((most - least) / 10, 1e-3)
    return (
        [joint for joint, y in lateral.items() if y > middle + margin],
        [joint for joint, y in lateral.items() if y < middle - margin],
    )


def is_caster(tree: Tree, wheel: Joint, swivel: Joint) -> bool:
    """A caster swivels without end, and either trails behind its swivel or is smaller than the other wheels."""
    if swivel.upper - swivel.lower < ENDLESS:
        return False
    radius, centre = rim(tree, wheel)
    trail = abs((centre - tree.pivot(swivel)) @ np.cross(tree.axis(swivel), tree.axis(wheel)))
    others = (rim(tree, joint).radius for joint in tree.moving.values() if abs(tree.axis(joint)[1]) > ALIGNED)
    return bool(trail > radius / 10 or radius < 0.7 * max(others, default=0.0))
