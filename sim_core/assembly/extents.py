"""Which entries of an assembly's tables belong to one robot or object."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim_core.assembly.world import Assembly
from sim_core.rigid.model.model import FREE, NONE, WORLD

Indices = NDArray[np.int64]


class Extents(NamedTuple):
    mounts: Indices
    trees: Indices
    coordinates: Indices
    dofs: Indices
    joints: Indices
    commands: Indices
    channels: Indices
    queues: Indices
    thrusters: Indices
    shapes: Indices
    walls: Indices
    sensors: Indices
    memories: Indices
    imus: Indices


def _among(owners: Indices, chosen: Indices) -> Indices:
    return np.flatnonzero(np.isin(owners, chosen))


def _runs(starts: Indices, lengths: Indices) -> Indices:
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def extents_of(parts: Assembly, names: Iterable[str]) -> Extents:
    """Of the entities named, in the assembly's order."""
    model, named = parts.model, set(names)
    robots = [index for name, index in parts.robots.items() if name in named]

    def listed(field: str) -> Indices:
        return np.array([number for index in robots for number in getattr(index, field).values()], dtype=np.int64)

    objects = [mount for name, mount in parts.objects.items() if name in named]
    mounts, joints = np.append(listed("links"), objects).astype(np.int64), listed("joints")
    bodies = model.bodies.array[np.setdiff1d(model.mounts.array["body"][mounts], WORLD)]
    free = bodies["joint_kind"] == FREE
    channels, shapes = _among(model.channels.array["joint"], joints), _among(model.shapes.array["mount"], mounts)
    twists = np.array([index.twist for index in robots if index.twist is not None], dtype=np.int64)
    first_walls, sensors = model.shapes.array["first_wall"], listed("sensors")
    return Extents(
        mounts=mounts,
        trees=np.setdiff1d(bodies["tree"], NONE),
        coordinates=_runs(bodies["coordinate"], np.where(free, 7, 1)),
        dofs=_runs(bodies["first_dof"], np.where(free, 6, 1)),
        joints=joints,
        commands=np.concatenate([joints, listed("thrusters"), _runs(twists, np.full_like(twists, 3))]),
        channels=channels,
        queues=_runs(model.channels.array["queue"][channels], model.channels.array["delay"][channels] + 1),
        thrusters=_among(model.thrusters.array["link"], mounts),
        shapes=shapes,
        walls=_runs(first_walls[shapes], np.diff(first_walls, append=len(parts.state.ruts.walls))[shapes]),
        sensors=sensors,
        memories=_runs(model.sensors.array["first_memory"][sensors], model.sensors.array["memory_width"][sensors]),
        imus=listed("imus"),
    )
