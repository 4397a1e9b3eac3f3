"""Where a sweeping sensor was, and where other bodies were, at each moment of its sweep."""

import math

import numpy as np

from sim_core.description.data import Floats
from sim_core.jit.stages import stage
from sim_core.jit.structs import Table
from sim_core.maths.rotations import Quaternion, matrix_of, normalized
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.model import WORLD
from sim_core.rigid.sampling.trail import GAP, KNOT, POSITION, QUATERNION
from sim_core.sensors.frame import Frame
from sim_core.sensors.poses import Pose
from sim_core.sensors.rays.data import Placed
from sim_core.sensors.rays.scenery import Scenery

MOST_SECTORS = 16
SECTOR_TRAVEL = 0.01  # m, of any other body in one sector, while there are sectors enough
STILL = 1e-4  # m, in a whole sweep


@stage
def _place(positions: Table[Vec3], quaternions: Table[Quaternion], out: Table[Placed]) -> None:
    for index in range(len(out)):
        out[index].position, out[index].rotation = positions[index], matrix_of(normalized(quaternions[index]))


def _placed(positions: Floats, quaternions: Floats) -> Table[Placed]:
    out = Table(Placed, len(positions))
    _place(Table.of(Vec3, positions), Table.of(Quaternion, quaternions), out)
    return out


def held_at(pose: Pose, count: int) -> Table[Placed]:
    return Table.over(Placed, _placed(pose.position[None], pose.quaternion[None]).array.repeat(count))


def along_trail(trail: Floats, ages: Floats) -> Table[Placed]:
    """The poses so many steps ago. Before the oldest knot, as after a spawn, the sensor has stood at that one."""
    knots = trail.reshape(-1, KNOT)
    knots = knots[knots[:, QUATERNION:].any(axis=1)]
    steps, quaternions = -np.cumsum(knots[::-1, GAP])[::-1], knots[:, QUATERNION:]
    flips = np.where(np.einsum("ij,ij->i", quaternions[1:], quaternions[:-1]) < 0.0, -1.0, 1.0)
    quaternions[1:] *= np.cumprod(flips)[:, None]
    poses = np.column_stack([np.interp(-ages, steps, column) for column in knots[:, POSITION:].T])
    return _placed(poses[:, :3], poses[:, 3:])


class Traffic:
    """The bodies that may move, other than one robot's own."""

    def __init__(self, scenery: Scenery, owner: int) -> None:
        items = scenery.items.array
        offsets = np.reshape([shape.origin[:3, 3] for shape in scenery.shapes], (-1, 3))
        reaches = sum(np.linalg.norm(part, axis=1) for part in (offsets, items["centre"], items["half_size"]))
        others = (items["owner"] != owner) & (items["body"] != WORLD)
        self._mounts, self._reaches = items["mount"][others], np.asarray(reaches)[others]

    def sectors(self, frame: Frame, duration: float) -> list[Frame]:
        """The world at the middle of each equal part of a sweep that has just ended."""
        if not len(self._mounts):
            return [frame]
        linear, angular = (np.linalg.norm(field[self._mounts], axis=1) for field in frame.poses[2:])
        travel = duration * float(np.max(linear + angular * self._reaches))
        if travel < STILL:
            return [frame]
        count = min(math.ceil(travel / SECTOR_TRAVEL), MOST_SECTORS)
        return [frame.coasted(duration * ((sector + 0.5) / count - 1.0)) for sector in range(count)]
