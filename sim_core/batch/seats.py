"""The memory that a batch's worlds share, in which numpy reaches all their joints and commands at once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.assembly.memory import allocate_kinematics
from sim_core.assembly.world import Assembly
from sim_core.batch.kernels import Member, locate_in_members
from sim_core.jit.structs import Table
from sim_core.sensors.frame import Located, Pose

Chosen = ArrayLike | None  # a mask, or the numbers of some worlds; None for all
CACHE_LINE = 128  # bytes between rows, at least, so that two threads never write to one line


def _make_of(parts: Assembly) -> dict[str, Any]:
    return {
        "timestep": parts.world.timestep,
        "robots, or their links, joints or sensors": parts.robots,
        "objects": parts.objects,
        "moving bodies": parts.model.bodies.array["coordinate"].tolist(),
    }


class Seats:
    def __init__(self, count: int) -> None:
        self.members = Table(Member, count)
        self.rows: dict[str, NDArray[Any]] = {}  # by the name of a table, with a row for each world
        self._make: dict[str, Any] = {}

    def seat(self, index: int, parts: Assembly) -> None:
        make = _make_of(parts)
        self._make = self._make or make
        if differences := [key for key in make if make[key] != self._make[key]]:
            raise ValueError(f"the worlds of a batch must be of one make, but world {index} has other {differences[0]}")
        owners = dict.fromkeys(("positions", "velocities", "joints"), parts.state) | {"commands": parts.control}
        for name, owner in owners.items():
            table = getattr(owner, name)
            if name not in self.rows:
                width = len(table) + CACHE_LINE // table.array.itemsize + 1
                self.rows[name] = np.zeros((len(self.members), width), table.array.dtype)[:, : len(table)]
            self.rows[name][index] = table.array
            setattr(owner, name, Table.over(table.element, self.rows[name][index]))
        member = Member(model=parts.model, state=parts.state, control=parts.control, work=parts.work)
        self.members.array[index] = Table.of(Member, [member]).array[0]
        if index == 0:
            self._scratch = allocate_kinematics(parts.model)
            self.positions, self.velocities = self.rows["positions"], self.rows["velocities"]
            self.efforts = self.rows["joints"]["effort"]

    def pose(self, mount: int) -> Pose:
        located = Table(Located, len(self.members))
        locate_in_members(self.members, mount, self._scratch, located)
        return Pose(*(located.array[name] for name in Located.__annotations__))

    def numbers(self, worlds: Chosen) -> list[int]:
        everyone = np.arange(len(self.members))
        return np.ravel(
            everyone if worlds is None else everyone[np.asarray(worlds)] if np.size(worlds) else []
        ).tolist()
