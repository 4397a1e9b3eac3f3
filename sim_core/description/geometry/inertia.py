"""The inertia of uniform solids, and the repair of inertias that no body could have."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..data import Floats, Geometry, Inertial, Joint, Link, Note
from ..errors import DescriptionError, some
from .spatial import AXES, Tree, extent

WATER_DENSITY = 1000.0  # kg/m^3
LEAST_MOMENT_RATIO = 1e-9  # of a link's smallest principal moment to its largest


def box_tensor(mass: float, sides: Floats) -> Floats:
    return np.diag(mass / 12 * (sides @ sides - sides**2))


def combined(parts: Iterable[tuple[Inertial, Floats]]) -> Inertial:
    """The inertial of several, each placed by a transform."""
    mass, moment, tensor = 0.0, np.zeros(3), np.zeros((3, 3))
    for part, pose in parts:
        centre = pose[:3, :3] @ part.centre + pose[:3, 3]
        mass, moment = mass + part.mass, moment + part.mass * centre
        tensor += pose[:3, :3] @ part.tensor @ pose[:3, :3].T + part.mass * parallel_axis(centre)
    centre = moment / mass if mass > 0.0 else moment
    return Inertial(mass, centre, tensor - mass * parallel_axis(centre))


def parallel_axis(offset: Floats) -> Floats:
    return (offset @ offset) * np.eye(3) - np.outer(offset, offset)


def solid_inertial(shape: Geometry, mass: float) -> Inertial:
    """Of the shape filled evenly, in its own frame. A mesh counts as its hull."""
    if shape.hull is not None:
        import trimesh

        solid = trimesh.convex.convex_hull(shape.hull)
        return Inertial(mass, np.array(solid.center_mass), solid.moment_inertia * mass / solid.mass)
    if shape.kind == "box":
        return Inertial(mass, np.zeros(3), box_tensor(mass, np.array(shape.size)))
    if shape.kind == "ellipsoid":
        return Inertial(mass, np.zeros(3), 0.6 * box_tensor(mass, np.array(shape.size)))
    if shape.kind == "cone":
        across = mass * (3 / 20 * shape.radius**2 + 3 / 80 * shape.length**2)
        tensor = np.diag([across, across, 0.3 * mass * shape.radius**2])
        return Inertial(mass, np.array([0.0, 0.0, -shape.length / 4]), tensor)
    # A cylinder and two half balls: a sphere has no cylinder, and a cylinder no ends.
    radius, length = shape.radius, shape.length
    ends = 0.0 if shape.kind == "cylinder" else mass * 4 * radius / (4 * radius + 3 * length)
    middle = mass - ends
    along = (middle / 2 + 0.4 * ends) * radius**2
    across = middle * (radius**2 / 4 + length**2 / 12)
    across += ends * (0.4 * radius**2 + length**2 / 4 + 3 * length * radius / 8)
    return Inertial(mass, np.zeros(3), np.diag([across, across, along]))


def repair_inertia(link: Link, notes: list[Note]) -> Link:
    """A link with mass gets positive principal moments, no one of which exceeds the sum of the others."""
    mass, tensor = link.inertial.mass, link.inertial.tensor
    moments, axes = np.linalg.eigh(tensor)
    if mass == 0:
        if not tensor.any():
            return link
        tensor, change = np.zeros((3, 3)), "belong to no mass, and were dropped"
    elif moments[2] <= 0:
        tensor, source = estimate_tensor(link)
        change = f"are impossible; those of {source} are used"
    elif moments[0] < LEAST_MOMENT_RATIO * moments[2] or moments[0] + moments[1] < moments[2] * (1 - 1e-9):
        raised = np.maximum(moments, 1e-3 * moments[2])
        raised[:2] += max(0.0, raised[2] - raised[0] - raised[1]) / 2
        tensor, change = axes @ np.diag(raised) @ axes.T, f"are impossible, and were raised to {listed(raised)}"
    else:
        return link
    notes.append(Note("repaired", f"link {link.name!r}: the principal inertias {listed(moments)} kg m^2 {change}"))
    return replace(link, inertial=replace(link.inertial, tensor=tensor))


def listed(moments: Floats) -> str:
    return ", ".join(f"{moment:.4g}" for moment in moments)


def estimate_tensor(link: Link) -> tuple[Floats, str]:
    mass = link.inertial.mass
    if link.collisions:
        reach = np.max([extent(shape, np.eye(4), AXES) for shape in link.collisions], axis=0)
        return box_tensor(mass, reach[:3] + reach[3:]), "a solid box around its collision shapes"
    radius = (3 * mass / (4 * math.pi * WATER_DENSITY)) ** (1 / 3)
    return 0.4 * mass * radius**2 * np.eye(3), "a ball of water of its mass"


def require_inertia(tree: Tree, fixed_base: bool) -> None:
    """Refuses a robot that can move in some way without moving any mass: its accelerations would be undefined."""
    advice = "Give it an <inertial> with a mass"
    if not fixed_base and tree.mass == 0:
        raise DescriptionError(f"link {tree.root!r} has no mass, nor has any other. {advice}, or set fixed_base.")
    weighty = [link.inertial.mass > 0 for link in tree.descending]
    for joint in tree.moving.values():
        if not any(weighty[tree.beyond(joint)]) and not is_inner_part(joint, tree):
            raise DescriptionError(
                f"link {joint.child!r} moves on joint {joint.name!r}, but neither it nor any link beyond it has mass. "
                f"{advice}, or make the joint fixed."
            )
    bodies = {tree.chains[name][-1:] for name, link in tree.links.items() if link.inertial.mass}
    if all((joint,) in bodies for joint in tree.moving.values()) and (fixed_base or () in bodies):
        return
    # Masses are left out, so that the test of rank does not depend on their ratios.
    matrix = unit_mass_matrix(tree)[6 * fixed_base :, 6 * fixed_base :]
    with suppress(np.linalg.LinAlgError):  # much quicker than eigenvalues, which only a refusal needs
        np.linalg.cholesky(matrix - 1e-13 * np.linalg.norm(matrix) * np.eye(len(matrix)))
        return
    squares, modes = np.linalg.eigh(matrix)
    if squares[0] < 1e-13 * squares[-1]:
        shares = modes[-len(tree.moving) :, 0]
        loose = [joint for joint, share in zip(tree.moving.values(), shares, strict=True) if abs(share) > 1e-6]
        link = max(loose, key=lambda joint: len(tree.chains[joint.child])).parent
        raise DescriptionError(
            f"link {link!r} has no mass, and can move on {some(repr(joint.name) for joint in loose)} without moving "
            f"any. {advice}{'' if tree.chains[link] else ', or set fixed_base'}."
        )


def is_inner_part(joint: Joint, tree: Tree) -> bool:
    """Whether its child is one of the links made to join the parts of a joint, which no user can give a mass."""
    return joint.child == f"{joint.name}_link" and any(other.parent == joint.child for other in tree.moving.values())


def unit_mass_matrix(tree: Tree) -> Floats:
    """(6 + joints, 6 + joints): M'M, where each column of M stacks the twists about the root's origin that every
    link with mass has at unit speed of one DoF of the base or of one joint."""
    twists = np.eye(6, 6 + len(tree.moving))
    for column, joint in enumerate(tree.moving.values(), start=6):
        axis = tree.axis(joint)
        twist = [np.zeros(3), axis] if joint.kind == "prismatic" else [axis, np.cross(tree.pivot(joint), axis)]
        twists[:, column] = np.concatenate(twist)
    moved = np.zeros((1 + len(tree.descending), 6 + len(tree.moving)), dtype=bool)  # the root comes last
    moved[:, :6] = True
    for column, joint in enumerate(tree.moving.values(), start=6):
        moved[tree.beyond(joint), column] = True
    moved = moved[[link.inertial.mass > 0 for link in (*tree.descending, tree.links[tree.root])]].astype(float)
    return (twists.T @ twists) * (moved.T @ moved)
