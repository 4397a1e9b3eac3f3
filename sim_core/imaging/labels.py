"""The numbers that segmentation gives to classes and to instances."""

import re
from collections.abc import Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from sim_core.description import data

Numbers = NDArray[np.uint16]

SKY, TERRAIN, GRAINS = range(3)  # the first instances; the robots follow, and then the objects


def label_of(entity: data.Robot | data.Object) -> str:
    """Unless it is given one, crate_2 is a crate."""
    if isinstance(entity, data.Robot) and not entity.scenery:
        return entity.label or "robot"
    if isinstance(entity, data.Object) and entity.lines_pit:
        return "ground"
    return entity.label or re.sub(r"[\d_ -]+$", "", entity.name) or "object"


class Legend:
    """A label that is a number keeps it. Others are numbered from 1: those of `classes`, then the rest as they come."""

    def __init__(self, world: data.World, owners: NDArray[np.int64], classes: Sequence[str]) -> None:
        terrain, entities = world.terrain, (*world.robots, *world.objects)
        soils = [soil.label or soil.name for soil in (terrain.soil, *terrain.other_soils) if soil] if terrain else []
        ground = soils or ["ground"] * bool(terrain)
        grains = ["grains"] * bool(terrain and terrain.grains)
        own = [label_of(entity) for entity in entities]
        labels = dict.fromkeys([*classes, *ground, *grains, *own])
        numbers = {"sky": 0} | {label: int(label) for label in labels if label.isdecimal()}
        taken = set(numbers.values())
        free = (number for number in count(1) if number not in taken)
        numbers |= {label: next(free) for label in labels if label not in numbers}

        self.label_names = {number: label for label, number in reversed(numbers.items())}
        self.label_names = dict(sorted(self.label_names.items()))
        self.instance_names = dict(enumerate(["sky", "terrain", "grains", *(entity.name for entity in entities)]))
        # An item that is GRAIN, GROUND or NOTHING is negative, and so counts from the end.
        self._instances = np.append(owners + GRAINS + 1, [GRAINS, TERRAIN, SKY]).astype(np.uint16)
        self._labels = np.array([0, 0, numbers.get("grains", 0), *(numbers[label] for label in own)], np.uint16)
        self._soils = np.array([numbers[label] for label in ground] or [0], np.uint16)

    def instances(self, items: NDArray[np.int32]) -> Numbers:
        return self._instances[items]

    def labels(self, instances: Numbers, faces: NDArray[np.int32]) -> Numbers:
        return np.where(instances == TERRAIN, self._soils.take(faces, mode="clip"), self._labels[instances])


def false_colours(numbers: NDArray[np.integer]) -> NDArray[np.uint8]:
    """Black for zero, and for each other number a colour of its own, far from its neighbours'."""
    packed = (numbers.astype("<u4") * np.uint32(0x9E5FC5)).astype("<u4")  # odd, so no two of 2^24 numbers share one
    return np.ascontiguousarray(packed[..., None].view(np.uint8)[..., :3])
