"""The world of an environment: a file, the changes to its keys, and a camera to watch through."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sim_core.description import DescriptionError, data, load_world
from sim_core.description.geometry.spatial import transform
from sim_core.description.sensors.camera import Camera
from sim_core.description.sensors.lens import Lens
from sim_core.description.world.variants import Variants

from .task import Task

CAMERA = "render"
LENS = Lens.centred(480, 360, math.radians(70))


class Source:
    def __init__(self, task: type[Task], world: str | Path, changes: Mapping[str, Any], *, watched: bool) -> None:
        self._task, self._file, self._changes, self._watched = task, world, dict(changes), watched
        self._variants: Variants | None = None
        self.world = self.load({})

    def load(self, changes: Mapping[str, Any]) -> data.World:
        if changes := {**self._changes, **changes}:  # an SDF world has no keys, and needs none
            self._variants = self._variants or Variants(self._file)
            world = self._variants.load(changes)
        else:
            world = load_world(str(self._file))
        if not world.robots:
            raise DescriptionError(f"{self._file}: has no robot to learn with; add one under `robots`")
        if not self._watched:
            return world
        first, *others = world.robots
        camera = Camera(CAMERA, first.root, transform(*self._task.view), 1.0 / self._task.period, lens=LENS)
        return replace(world, robots=(replace(first, sensors=(*first.sensors, camera)), *others))
