"""Poses and extents at load time."""

from collections.abc import Iterable, Sequence

import numpy as np
from transforms3d.euler import euler2mat

from .data import Floats, Geometry, Joint, Link, Triple

AXES = np.vstack([np.eye(3), -np.eye(3)])


def triple(values: Iterable[float]) -> Triple:
    x, y, z = map(float, values)
    return x, y, z


def transform(position: Sequence[float], rpy: Sequence[float]) -> Floats:
    matrix = np.eye(4)
    matrix[:3, :3] = euler2mat(*rpy, axes="sxyz")
    matrix[:3, 3] = position
    return matrix


def extent(shape: Geometry, frame: Floats, directions: Floats) -> Floats:
    """How far a collision shape, whose owner is at `frame`, reaches from the origin along each unit direction."""
    pose = frame @ shape.origin
    local = directions @ pose[:3, :3]
    if shape.hull is not None:
        reach = (local @ shape.hull.T).max(axis=1)
    elif shape.kind == "box":
        reach = np.abs(local) @ np.array(shape.size) / 2
    elif shape.kind == "ellipsoid":
        reach = np.linalg.norm(local * shape.size, axis=1) / 2
    elif shape.kind == "cone":
        tip = shape.length / 2 * local[:, 2]
        reach = np.maximum(tip, shape.radius * np.hypot(local[:, 0], local[:, 1]) - tip)
    else:
        across = np.hypot(local[:, 0], local[:, 1]) if shape.kind == "cylinder" else 1.0
        reach = shape.radius * across + shape.length / 2 * np.abs(local[:, 2])
    return directions @ pose[:3, 3] + reach


def spokes(axis: Floats) -> Floats:
    """Unit directions at right angles to an axis, one for each degree."""
    first = np.cross(axis, np.eye(3)[np.argmin(np.abs(axis))])
    first /= np.linalg.norm(first)
    angles = np.radians(np.arange(360))
    return np.outer(np.cos(angles), first) + np.outer(np.sin(angles), np.cross(axis, first))


class Tree:
    """A robot's links in the root link's frame, with every joint at zero."""

    def __init__(self, root: str, links: Sequence[Link], joints: Sequence[Joint]) -> None:
        self.root = root
        self.links = {link.name: link for link in links}
        self.moving = {joint.name: joint for joint in joints if joint.kind != "fixed"}
        self.mass = sum(link.inertial.mass for link in links)
        self.frames = {root: np.eye(4)}
        self.chains: dict[str, tuple[Joint, ...]] = {root: ()}  # the moving joints from the root to each link
        reached = [root]
        for parent in reached:
            for joint in (joint for joint in joints if joint.parent == parent):
                self.frames[joint.child] = self.frames[parent] @ joint.origin
                self.chains[joint.child] = self.chains[parent] + (() if joint.kind == "fixed" else (joint,))
                reached.append(joint.child)

    def axis(self, joint: Joint) -> Floats:
        return self.frames[joint.child][:3, :3] @ joint.axis

    def pivot(self, joint: Joint) -> Floats:
        return self.frames[joint.child][:3, 3]

    def centre(self, link: Link) -> Floats:
        frame = self.frames[link.name]
        return frame[:3, :3] @ link.inertial.centre + frame[:3, 3]

    def subtree(self, joint: Joint) -> list[Link]:
        return [link for name, link in self.links.items() if joint in self.chains[name]]

    def body(self, joint: Joint) -> list[Link]:
        """A joint's child and the links fixed to it."""
        return [link for name, link in self.links.items() if self.chains[name][-1:] == (joint,)]

    def extents(self, links: Iterable[Link], directions: Floats) -> list[Floats]:
        """One array for each collision shape of the links."""
        return [extent(shape, self.frames[link.name], directions) for link in links for shape in link.collisions]
