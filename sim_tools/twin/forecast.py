"""The seconds to come, on the world's map and on soils drawn from what is believed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from scipy.special import ndtri
from scipy.stats.qmc import LatinHypercube

from sim_core.description.data import Floats, Soil
from sim_ros.twin_settings import TwinSettings
from sim_tools.twin.ensemble import Ensemble
from sim_tools.twin.feed import TICK, Tick, motion_between
from sim_tools.twin.motors import Finding
from sim_tools.twin.soils import SIZE, Belief
from sim_tools.twin.vehicle import STUCK, Vehicle

STRIDE = 2  # ticks between two poses of a path
STUCK_FOR = 10  # strides
TRUST_IN_MAP = 0.4  # of the prior's spread, for a soil that has not been driven on
LOOK_AHEAD = 1.5  # robot lengths, at which a plan is steered for


@dataclass(frozen=True, eq=False)
class Forecast:
    """In the pose's frame. The path is on the likeliest soil, and ends at the map's edge or once all are stuck."""

    times: Floats
    positions: Floats
    quaternions: Floats
    risk: float  # the share of the soils on which the robot sticks
    spread: float  # m, the root mean square distance of their ends from the path's
    on_plan: bool


class _Pursuit:
    """Each copy steers for a point further along a plan, and stops at its end."""

    def __init__(self, plan: Floats, start: Floats, count: int, speed: float, reach: float) -> None:
        lengths = np.r_[0.0, np.cumsum(np.linalg.norm(np.diff(plan, axis=0), axis=1))]
        along = np.linspace(0.0, lengths[-1], min(math.ceil(20.0 * lengths[-1] / reach) + 1, 200_000))
        self._points = np.column_stack([np.interp(along, lengths, axis) for axis in plan.T])
        self._speed, self._reach = speed, reach
        distances = np.linalg.norm(self._points - start, axis=1)
        self._passed = np.full(
            count, np.argmax(distances < distances.min() + 0.25 * reach)
        )  # a loop's start, not its end

    def motions(self, positions: Floats, rotations: Floats) -> Floats:
        last = len(self._points) - 1
        ahead = np.minimum(self._passed[:, None] + np.arange(20), last)
        nearest = np.linalg.norm(self._points[ahead] - positions[:, None, :2], axis=-1).argmin(axis=1)
        self._passed = np.minimum(self._passed + nearest, last)
        offsets = self._points[np.minimum(self._passed + 20, last)] - positions[:, :2]
        forward, left = np.einsum("mij,mi->jm", rotations[:, :2, :2], offsets)
        distances = np.maximum(np.hypot(forward, left), 0.25 * self._reach)
        curvatures = np.where(forward > 0.0, 2.0 * left / distances**2, np.copysign(2.0 / self._reach, left))
        speeds = np.where((self._passed == last) & (distances < self._reach), 0.0, self._speed)
        return np.column_stack([speeds, 0.0 * speeds, speeds * curvatures])


class Forecaster:
    def __init__(self, vehicle: Vehicle, settings: TwinSettings) -> None:
        self._vehicle, self._settings = vehicle, settings
        cell = vehicle.terrain.cell
        coarse = replace(vehicle.terrain, cell=max(cell, min(2.0 * cell, 0.5 * vehicle.width)))
        self._ensemble = Ensemble(
            vehicle, replace(vehicle.world, terrain=coarse), settings.members + 1, 2.0 * settings.timestep
        )
        self._origin = np.array([settings.origin_x, settings.origin_y, 0.0])
        self._turn = Rotation.from_euler("z", settings.origin_yaw).as_matrix()
        # The same draws every time, so that the risk changes only when something else has.
        draws = ndtri(LatinHypercube(SIZE, scramble=False, seed=0).random(settings.members))
        self._draws = np.vstack([np.zeros(SIZE), draws])

    def run(
        self, tick: Tick, beliefs: Sequence[Belief], plan: Floats | None, findings: Sequence[Finding]
    ) -> Forecast | None:
        """None off the map, or if the model fails. With no command known, the wheels go on as they turn now."""
        vehicle, ensemble, start = self._vehicle, self._ensemble, self._turn @ tick.position + self._origin
        if not self._on_map(start):
            return None
        soils = zip(*(self._drawn(belief) for belief in beliefs), strict=True)
        ensemble.begin(list(soils), tick, start[:2], self._turn @ tick.rotation)
        for finding in findings:
            if finding.cause in ("dead_motor", "stuck_motor"):
                ensemble.batch.faults.add(type=finding.cause, joint=finding.joint)
        speeds, steering = (
            np.where(np.isnan(tick.targets), now, tick.targets) for now in (tick.speeds, tick.positions)
        )
        ensemble.robots.command(*vehicle.terms(speeds, steering))
        held, pursuit = vehicle.rolled_motion(speeds, steering) * vehicle.rolls(speeds), None
        if plan is not None and (speed := self._settings.plan_speed or float(np.hypot(*held[:2]))):
            points = plan @ self._turn[:2, :2].T + self._origin[:2]
            pursuit = _Pursuit(points, start[:2], len(self._draws), speed, LOOK_AHEAD * vehicle.span)

        poses, motions, wanted, counted = [ensemble.poses()], [], [], np.ones(len(self._draws), bool)
        stuck = ~counted
        for _ in range(round(self._settings.horizon / (STRIDE * TICK))):
            asked = np.tile(held, (len(counted), 1)) if pursuit is None else pursuit.motions(*poses[-1])
            if pursuit is not None:
                ensemble.robots.command_twist(asked[:, 0], asked[:, 2])
            ensemble.batch.step(STRIDE * ensemble.steps)
            poses.append(ensemble.poses())
            counted &= self._on_map(poses[-1][0]) & ~ensemble.batch.diverged
            motions.append(motion_between(*poses[-2], *poses[-1]) / STRIDE)
            wanted.append(asked)
            if len(motions) >= STUCK_FOR:
                stuck |= counted & (vehicle.progress(*(np.array(x[-STUCK_FOR:]) for x in (motions, wanted))) < STUCK)
            if not counted[0] or stuck.all():
                break
        if ensemble.batch.diverged[0]:
            return None
        stuck = stuck[1:][~ensemble.batch.diverged[1:]]
        positions, rotations = (np.array(each) for each in zip(*poses, strict=True))
        return Forecast(
            times=tick.time + STRIDE * TICK * np.arange(len(poses)),
            positions=(positions[:, 0] - positions[0, 0]) @ self._turn + tick.position,
            quaternions=Rotation.from_matrix(self._turn.T @ rotations[:, 0]).as_quat(),
            risk=float(stuck.mean()) if stuck.size else 1.0,
            spread=math.sqrt(np.mean(np.sum((positions[-1, 1:, :2] - positions[-1, 0, :2]) ** 2, axis=1))),
            on_plan=pursuit is not None,
        )

    def _drawn(self, belief: Belief) -> list[Soil]:
        factor = np.linalg.cholesky(belief.uncertainty) * (1.0 if belief.distance else TRUST_IN_MAP)
        return [belief.space.soil(numbers, belief.base) for numbers in belief.mean + self._draws @ factor.T]

    def _on_map(self, positions: Floats) -> NDArray[np.bool_]:
        terrain = self._vehicle.terrain
        inside = np.abs(positions[..., :2] - terrain.centre) < 0.5 * np.array(terrain.size) - self._vehicle.span
        return inside.all(axis=-1)
