"""The bed of grains that a rig works in: how large it is, and its settled grains."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sim_core.description import data
from sim_core.description.terrain.grains import NARROWEST, SHALLOWEST, check_grains, rounded
from sim_tools.rigs.bed import Bed, RigError

if TYPE_CHECKING:
    from sim_core.grains.packing import Packing

SUBSTEPS = 16  # between two readings; a contact lasts a few times as long
SLOW = 0.2  # of sqrt(g d); the grains' inertia then adds a few hundredths of the weight of one layer
FEW_GRAINS = 5.0  # diameters across a tool
NEAR_FLOOR = 3.0  # diameters under a tool
ON_FLOOR = 1.5
SLID = 0.7  # of the grains at the surface


class Room(NamedTuple):
    length: float  # m
    width: float  # m
    depth: float  # m


class Need(NamedTuple):
    suited: Room  # what a rig takes when it is free to choose
    least: Room  # and what it accepts


def slow_speed(bed: Bed) -> float:
    assert bed.grains is not None
    return SLOW * math.sqrt(bed.gravity * 2.0 * bed.grains.radius)


def _rounded_up(rooms: Sequence[Room], grains: data.Grains) -> Room:
    pourable = 2.0 * grains.reach * np.array([NARROWEST, NARROWEST, SHALLOWEST])
    return Room(*(float(rounded(side, up=True)) for side in np.max([*rooms, pourable], axis=0)))


def sized(bed: Bed, *needs: Need) -> Bed:
    """With one size and depth that serve all the needs. Those that the bed has already are kept, or refused."""
    assert bed.grains is not None
    if not bed.gravity > 0.0:
        raise RigError("gravity: grains do not settle into a bed without it")
    suited, least = (_rounded_up(rooms, bed.grains) for rooms in zip(*needs, strict=True))
    if bed.size and (bed.size[0] < least.length or bed.size[1] < least.width):
        raise RigError(
            f"terrain.size: {bed.size[0]:g} x {bed.size[1]:g} m is too small for this rig. Give at least "
            f"[{least.length:g}, {least.width:g}], or leave it out to have [{suited.length:g}, {suited.width:g}]"
        )
    if bed.depth and bed.depth < least.depth:
        raise RigError(
            f"terrain.grains.depth: {bed.depth:g} m is too shallow for this rig. Give at least {least.depth:g}, "
            f"or leave it out to have {suited.depth:g}"
        )
    return replace(bed, size=bed.size or suited[:2], depth=bed.depth or suited.depth)


@lru_cache(maxsize=1)
def _settled(bed: Bed) -> tuple[data.Grains, "Packing"]:
    from sim_core.grains.beds import make_bed  # loads numba, which a refusal need not wait for

    assert bed.grains is not None and bed.size is not None and bed.depth is not None
    material = replace(bed.grains, size=bed.size, depth=bed.depth, position=(0.0, 0.0), height=0.0, slope=0.0)
    if bed.place:
        check_grains(material, bed.gravity, bed.place / "grains", bed.place / "size")
    return material, make_bed(material, bed.gravity)


@dataclass(frozen=True, eq=False)
class Trough:
    """Its surface is at z = 0, and each run starts from a copy of its grains."""

    bed: Bed
    material: data.Grains
    packing: "Packing"
    timestep: float  # s, between readings
    studs: tuple[data.Object, ...] = ()  # fixed to the floor of a level trough

    @classmethod
    def of(cls, bed: Bed, need: Need) -> "Trough":
        material, packing = _settled(sized(bed, need))
        return cls(
            bed, material, packing, bed.timestep or float(rounded(SUBSTEPS * material.longest_substep, up=False))
        )

    @property
    def diameter(self) -> float:
        return 2.0 * self.material.radius

    def spheres(self) -> tuple[data.Floats, data.Floats]:
        from sim_core.grains.packing import spheres_of

        return spheres_of(self.material.clump, self.packing.positions, self.packing.radii, self.packing.orientations)

    @property
    def top(self) -> float:
        """Of the highest grain [m]."""
        centres, radii = self.spheres()
        return float((centres[:, 2] + radii).max())

    @property
    def bulk_density(self) -> float:
        """In kg/m^3, away from the surface, the floor and the sides. The weights taper, so that layers do not show."""
        from sim_core.grains.packing import masses_of

        room = np.array([*self.material.size, self.material.depth])
        half = 0.5 * room - self.diameter
        offsets = np.clip((np.add(self.packing.positions, (0.0, 0.0, 0.5 * room[2]))) / half, -1.0, 1.0)
        weights = (np.cos(0.5 * np.pi * offsets) ** 2).prod(axis=1)
        return float(weights @ masses_of(self.material, self.packing.radii) / half.prod())

    def with_rough_floor(self, pitch: float) -> "Trough":
        """Rows of the lowest grains, so far apart [m], are fixed where they lie. The bed then cannot slide as one."""
        (x, _, z), each = self.packing.positions.T, self.material.spheres_each
        fixed = (z < self.diameter - self.material.depth) & (x % pitch < self.diameter)
        centres, radii = (values[np.repeat(fixed, each)].tolist() for values in self.spheres())
        surface = data.Material(self.material.friction)
        studs = tuple(
            data.Object(
                f"stud_{index}",
                (data.Geometry("sphere", np.eye(4), radius=radius),),
                None,
                tuple(centre),
                material=surface,
            )
            for index, (centre, radius) in enumerate(zip(centres, radii, strict=True))
        )
        return replace(self, packing=self.packing.without(fixed, each), studs=studs)

    def world(self, robot: data.Robot, slope: float = 0.0) -> data.World:
        length, width = self.material.size
        heights = 0.5 * length * math.sin(slope) * np.array([[-1.0, 1.0], [-1.0, 1.0]])
        grains = replace(self.material, slope=slope)
        terrain = data.Terrain((length * math.cos(slope), width), heights, model="dem", grains=grains)
        gravity = (0.0, 0.0, -self.bed.gravity)
        return data.World(
            "rig", self.timestep, gravity=gravity, sleep=False, terrain=terrain, robots=(robot,), objects=self.studs
        )

    def check_width(self, tool: str, width: float) -> None:
        if width < 0.999 * FEW_GRAINS * self.diameter:
            radius = self.material.radius * width / (FEW_GRAINS * self.diameter)
            self.bed.warn_once(
                f"the {tool} is only {width / self.diameter:.2g} grains across, so single grains decide its forces. "
                f"For {FEW_GRAINS:g}, give a `terrain.grains.radius` of {radius:.2g}",
            )

    def has_slid(self, positions: data.Floats) -> bool:
        """Whether more of the surface has moved than a tool would stir, given where the grains are now."""
        moved = np.abs(positions - self.packing.positions)[self.packing.positions[:, 2] > -2.0 * self.diameter, 0]
        return bool(np.mean(moved > self.diameter) > SLID)

    def is_on_floor(self, reach: float) -> bool:
        """For a tool whose lowest point is so far [m] below the surface."""
        return self.material.depth - reach < ON_FLOOR * self.diameter

    def check_floor(self, tool: str, reach: float) -> None:
        if self.material.depth - reach < NEAR_FLOOR * self.diameter:
            self.bed.warn_once(
                f"the {tool} came within {NEAR_FLOOR:g} grains of the floor, which then helps to carry it. "
                f"Give a `terrain.grains.depth` well over {self.material.depth:g}",
            )
