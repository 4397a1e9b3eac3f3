"""Brings grains to rest, in as few substeps as it can.

How many substeps a fall takes depends only on how far the grains' weight squeezes them. So they are poured in a gravity
that squeezes them by a few percent, whatever they are made of, and that is then eased to the true one.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.grains.packing import Packing, spheres_of
from sim_core.grains.system import GrainSystem

SQUEEZE = 0.025  # the overlap at the floor while pouring, over the radius
LEAST_GRAVITY = 1e-6  # of that for pouring; a lesser one is reached in a single stage
EASING = 2.5  # by which gravity falls from stage to stage
PROUD = 0.4  # of the radius: the most that a grain stands above the surface
STILL = 0.002  # the greatest speed at rest, over that of a fall by half a diameter
SUBSTEP = 0.3  # of the Rayleigh time
STRIDE = 16  # substeps from one touch of the drag to the next
# Times are in falls, that is, in the time to fall half the bed's depth in the gravity for pouring.
DRAG = 6.0  # per fall
STAGE_TIME = 0.4
LONGEST_ROLL = 10.0
MOST_ROUNDS = 12
FEW = 0.25  # of the grains


def usual_strides(material: data.Grains) -> float:
    """About how often a settler ticks while it makes a bed."""
    height = material.depth + 4.0 * material.radius
    fall = math.sqrt(height * material.column_mass(height) / material.force_for(SQUEEZE))
    return (12.0 if material.packing is None else 20.0) * fall / (STRIDE * SUBSTEP * material.rayleigh_time)


class Settler:
    """The bed's sides are frictionless here, so its floor carries all of it and its density is even."""

    def __init__(
        self, material: data.Grains, gravity: float, bed: Packing, tick: Callable[[], None], *, repeats: bool = False
    ) -> None:
        """`tick` is called every few substeps."""
        self.material, self.gravity, self.bed, self.repeats, self._tick = material, gravity, bed, repeats, tick
        self.numbers = np.arange(len(bed))  # that the grains had at first, before some were struck off
        self.loose: Callable[[Floats], NDArray[np.bool_]] | None = None  # from their positions; the rest are held
        height, force = material.depth + 4.0 * material.radius, material.force_for(SQUEEZE)
        self.heavy = max(force / material.column_mass(height), gravity)
        self._most_cohesion = max(force / (math.pi * material.radius), material.cohesion)
        self._fall = math.sqrt(height / self.heavy)

    def part(self) -> None:
        """Let grains that overlap deeply slide apart, with no weight and in a thick drag."""
        system = self._system(0.0, 0.0, 0.5 * SUBSTEP)
        for stride in (1,) * 6 + (2,) * 6 + (4,) * 8 + (8,) * 8:
            system.advance(stride)
            _slow(system, 0.3)
            self._tick()
        self.bed = system.packing()

    def flow(self, grip: float, falls: float, until: Callable[[Packing], bool] | None = None) -> bool:
        """Go on in the gravity for pouring, with a share of the grains' friction. Returns whether `until` ended it."""
        system, ended = self._system(self.heavy, grip), False
        for _ in self._run(system, falls * self._fall, DRAG / self._fall):
            if ended := until is not None and until(system.present()):
                break
        self.bed = system.packing()
        return ended

    def stages(self) -> list[float]:
        """The gravities from that for pouring down to the true one, which is left out."""
        ratio = max(self.gravity / self.heavy, LEAST_GRAVITY)
        count = max(math.ceil(-math.log(ratio) / math.log(EASING)), 1)
        return [self.heavy * ratio ** (stage / count) for stage in range(count)]

    def ease(self, gravity: float) -> None:
        system, slowness = self._system(gravity, 1.0), self._slowness(gravity)
        for _ in self._run(system, STAGE_TIME * slowness, 2.0 * DRAG / slowness):
            pass
        self.bed = system.packing()

    def rest(self, gravity: float, calm: float = 1.0) -> None:
        """Go on until no grain moves. The last few roll on long after the rest, so they finish among held ones."""
        slowness, diameter = self._slowness(gravity), 2.0 * self.material.radius
        still = calm * STILL * math.sqrt(max(gravity, 0.1) * diameter)
        thin = min(DRAG / slowness, 2.0 * math.sqrt(gravity / diameter))  # lets a grain with nothing under it fall
        for _ in range(MOST_ROUNDS):
            system = self._system(gravity, 1.0)
            for drag in (2.0 * DRAG / slowness, thin):
                for _ in self._run(system, STAGE_TIME * slowness, drag):
                    pass
            self.bed = system.packing()
            moving = np.abs(self.bed.velocities).max(axis=1) > still
            if not moving.any():
                break
            if self._hold_all_but(system, moving):
                travel, quiet = 0.0, 0.0
                for _ in self._run(system, LONGEST_ROLL * slowness, thin):
                    speed, stride = _fastest(system), STRIDE * system.timestep
                    travel, quiet = travel + speed * stride, quiet + stride if speed < 0.5 * still else 0.0
                    if travel > 0.5 * diameter or quiet > STAGE_TIME * slowness:  # beyond, the bed is not listed
                        break
                self.bed = system.packing()
        self.bed.velocities[:] = self.bed.spins[:] = 0.0

    def strike_off(self) -> bool:
        """Returns whether any grain stood proud."""
        bed, each = self.bed, self.material.spheres_each
        centres, radii = spheres_of(self.material.clump, bed.positions, bed.radii, bed.orientations)
        proud = (centres[:, 2] + radii).reshape(-1, each).max(axis=1) > PROUD * self.material.radius
        self.bed, self.numbers = bed.without(proud, each), self.numbers[~proud]
        return bool(proud.any())

    def finish(self) -> None:
        """From the gravity for pouring to a level bed at rest in the true one."""
        heavy, *lighter = self.stages()
        self.strike_off()
        self.rest(heavy, calm=30.0)
        for gravity in lighter:
            self.ease(gravity)
        self.ease(self.gravity)
        self.level()

    def level(self) -> None:
        self.strike_off()
        self.rest(self.gravity)
        while self.strike_off():
            self.rest(self.gravity)

    def _slowness(self, gravity: float) -> float:
        """Sound in Hertzian grains goes as the sixth root of the pressure."""
        return float(self._fall * max(gravity / self.heavy, 1e-4) ** (-1.0 / 6.0))

    def _hold_all_but(self, system: GrainSystem, moving: NDArray[np.bool_]) -> bool:
        """Leaves loose only the grains round those that move, if they are few enough for that to pay."""
        positions, diameter = self.bed.positions, 2.0 * self.material.reach
        laps = (-1, 0, 1) if self.repeats else (0,)
        movers = np.concatenate([positions[moving] + (0.0, lap * self.material.size[1], 0.0) for lap in laps])
        distances = KDTree(movers).query(positions, distance_upper_bound=3.0 * diameter)[0]
        loose = (distances < 1.5 * diameter) & (True if self.loose is None else self.loose(positions))
        if loose.sum() > FEW * len(system.awake):
            return False
        system.hold(np.isfinite(distances), loose)
        return True

    def _system(self, gravity: float, grip: float, substep: float = SUBSTEP) -> GrainSystem:
        true = self.material
        heavier = max(gravity / max(self.gravity, LEAST_GRAVITY * self.heavy), 1.0)
        material = replace(
            true,
            friction=grip * true.friction,
            rolling_friction=grip * true.rolling_friction,
            cohesion=grip * min(heavier * true.cohesion, self._most_cohesion),  # in step with a grain's weight
            restitution=0.8,  # stronger damping chatters at this substep and squeeze
            wall_friction=0.0,
            sleep=False,
        )
        system = GrainSystem(material, self.bed, (0, 0, -gravity), substep * true.rayleigh_time, repeats=self.repeats)
        if self.loose is not None:
            system.hold(np.ones(len(self.bed), dtype=bool), self.loose(self.bed.positions))
        return system

    def _run(self, system: GrainSystem, duration: float, drag: float) -> Iterator[None]:
        for _ in range(math.ceil(duration / (STRIDE * system.timestep))):
            system.advance(STRIDE)
            self._tick()
            yield
            _slow(system, math.exp(-drag * STRIDE * system.timestep))


def _motions(system: GrainSystem) -> list[Floats]:
    """Views of the tables that are stepped, the velocities first."""
    grains = system.grains
    spheres = grains.spheres.array[: grains.slabs.array["first_slot"][grains.slab_count]]
    motions, clumps = [spheres["velocity"], spheres["spin"][:, :3]], grains.clumps.array[: grains.clump_count]
    if system.material.clump is not None:
        motions += [clumps["velocity"], clumps["momentum"]]
    return motions


def _slow(system: GrainSystem, share: float) -> None:
    for motion in _motions(system):
        motion *= share


def _fastest(system: GrainSystem) -> float:
    return float(np.abs(_motions(system)[0]).max(initial=0.0))
