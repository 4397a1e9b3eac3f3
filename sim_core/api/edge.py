"""Tells the user of a robot that reaches the terrain's edge, beyond which there is no ground."""

import logging

import numpy as np

from sim_core.assembly.world import Assembly
from sim_core.rigid.model.declared import NEVER
from sim_core.rigid.model.model import WORLD
from sim_core.sensors.frame import Frame

logger = logging.getLogger("grouser")

PERIOD = 0.2  # simulated seconds between looks
WELL_INSIDE = 0.1  # m; so that a robot that teeters on the edge is reported once


class EdgeWatch:
    """Warns when the origin of any link of a free robot is beyond the edge, and again only after it has come back."""

    def __init__(self, assembly: Assembly) -> None:
        world = assembly.world
        free = [robot.name for robot in world.robots if not robot.fixed_base] if world.terrain else []
        self._mounts = {name: np.array(list(assembly.robots[name].links.values())) for name in free}
        self._size = world.terrain.size if world.terrain else (0.0, 0.0)
        self._centre = np.array(world.terrain.centre if world.terrain else (0.0, 0.0))
        self._half_size = 0.5 * np.array(self._size)
        self._period = max(round(PERIOD / world.timestep), 1)
        self._beyond: set[str] = set()
        self._bodies = assembly.work.kinematics.bodies.array["position"][:, :2]
        mounts = assembly.model.mounts.array
        offsets = np.linalg.norm(mounts["position"][mounts["body"] != WORLD], axis=1)
        self._safe_reach = self._half_size.min() - offsets.max(initial=0.0)
        self.looked = range(1 if free else NEVER)  # the steps that need no further look

    def needs_look(self, step: int) -> bool:
        """Whether the present bodies are near enough to the edge to be worth a frame. Not while a runner runs."""
        if step in self.looked:
            return False
        self.looked = range(step, step + self._period)
        return bool(self._beyond) or np.abs(self._bodies - self._centre).max() > self._safe_reach

    def look(self, frame: Frame) -> None:
        self.looked = range(frame.step, frame.step + self._period)
        places = frame.poses[0][:, :2]
        excess = np.abs(places - self._centre) - self._half_size
        for name, mounts in self._mounts.items():
            farthest = excess[mounts].max()
            if farthest < -WELL_INSIDE:
                self._beyond.discard(name)
            elif farthest > 0.0 and name not in self._beyond:
                self._beyond.add(name)
                x, y = places[mounts[excess[mounts].max(axis=1).argmax()]]
                logger.warning(
                    f"{name} has reached the edge of the {self._size[0]:g} x {self._size[1]:g} m terrain, and is at "
                    f"({x:.1f}, {y:.1f}) after {frame.time:.1f} s. There is no ground beyond it: enlarge terrain.size."
                )
