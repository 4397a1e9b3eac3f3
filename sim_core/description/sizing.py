"""Effort limits for joints that are given none."""

import numpy as np

from .data import Joint
from .fields import GRAVITIES
from .spatial import AXES, Tree, spokes

LEAST_REACH = 0.02  # m
MEASURED_LINKS = 12  # for each joint: those whose bounding balls reach farthest


class Sizing:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._balls = np.full((len(tree.descending), 4), (0.0, 0.0, 0.0, -np.inf))  # centre and radius
        for ball, link in zip(self._balls, tree.descending, strict=True):
            reaches = tree.extents([link], AXES) + [AXES @ tree.centre(link)] * (link.inertial.mass > 0)
            if reaches:
                most, least = np.split(np.max(reaches, axis=0) * (1, 1, 1, -1, -1, -1), 2)
                ball[:] = *(most + least) / 2, np.linalg.norm(most - least) / 2

    def effort(self, joint: Joint) -> float:
        """Enough to hold twice the robot's weight on Earth, at the farthest point that the joint moves."""
        tree = self._tree
        force = 2 * tree.mass * GRAVITIES["earth"]
        if joint.kind == "prismatic":
            return force
        beyond, axis, pivot = tree.beyond(joint), tree.axis(joint), tree.pivot(joint)
        bounds = np.linalg.norm(np.cross(self._balls[beyond, :3] - pivot, axis), axis=1) + self._balls[beyond, 3]
        links = [tree.descending[beyond.start + index] for index in np.argsort(bounds)[-MEASURED_LINKS:]]
        directions = spokes(axis)
        centres = [directions @ tree.centre(link) for link in links if link.inertial.mass]
        reach = np.max(np.array(centres + tree.extents(links, directions)) - directions @ pivot)
        return force * max(float(reach), LEAST_REACH)
