"""Arrows for the contact forces."""

import math

import numpy as np
import viser

from sim_core.description import data
from sim_core.sensors.contact_forces import ContactForces

RIGID_COLOUR, SOIL_COLOUR = (225, 40, 130), (30, 110, 240)
LONGEST, SHORTEST = 3.0, 0.02  # in sizes; a blow is cut to the one, and what is under the other is left out
WEIGHT_LENGTH = 3.0  # in sizes, of a force as great as the weight


class Forces:
    """`size` is the radius [m] of what is looked at, and the scale is set by the first robot's or object's weight."""

    def __init__(self, scene: viser.SceneApi, name: str, world: data.World, size: float) -> None:
        self._scene, self._name, self.size = scene, name, size
        self.wanted = False
        masses = [sum(link.inertial.mass for link in robot.links) for robot in world.robots]
        masses += [thing.inertial.mass for thing in world.objects if thing.inertial]
        weight = next(filter(None, masses), 1.0) * (math.hypot(*world.gravity) or 1.0)
        self.newtons_per_metre = weight / (WEIGHT_LENGTH * size)
        self._drawn: ContactForces | None = None
        self._node: viser.ArrowsHandle | None = None

    def draw(self, contacts: ContactForces | None) -> None:
        if contacts is self._drawn:
            return
        self._drawn, size = contacts, self.size
        lengths = np.linalg.norm(contacts.forces, axis=1) / self.newtons_per_metre if contacts else np.empty(0)
        if contacts is None or not (kept := lengths > SHORTEST * size).any():
            if self._node is not None:
                self._node.remove()
            self._node = None
            return
        shares = np.minimum(LONGEST * size / lengths[kept], 1.0) / self.newtons_per_metre
        starts = contacts.points[kept]
        self._node = self._scene.add_arrows(
            self._name,
            np.stack([starts, starts + shares[:, None] * contacts.forces[kept]], axis=1),
            np.where(contacts.of_soil[kept, None], SOIL_COLOUR, RIGID_COLOUR).astype(np.uint8),
            shaft_radius=0.012 * size,
            head_radius=0.032 * size,
            head_length=0.07 * size,
        )
