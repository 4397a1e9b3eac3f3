"""The last seconds of driving, done again on trial soils.

The copies turn their wheels as the robot's were measured to turn, and not as they were commanded to, so that a failed
motor is no reason to change the soil. They drive on a level plane, under a gravity that leans as the robot felt it
lean, so that neither the map nor the pose's drift comes into it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sim_core.description import data
from sim_core.description.data import Floats
from sim_tools.twin.ensemble import Ensemble
from sim_tools.twin.feed import Tick, motion_between
from sim_tools.twin.vehicle import Vehicle

PLANE = 100.0  # m, across


class Hindcast:
    def __init__(self, vehicle: Vehicle, count: int, timestep: float) -> None:
        terrain = vehicle.terrain
        plane = data.Terrain((PLANE, PLANE), np.zeros((2, 2)), terrain.material, terrain.soil, terrain.cell, "bekker")
        self._vehicle = vehicle
        self._ensemble = Ensemble(vehicle, replace(vehicle.world, terrain=plane, objects=()), count, timestep)

    def run(self, soils: Sequence[data.Soil], run_up: Sequence[Tick], window: Sequence[Tick]) -> Floats:
        """(soils, the window's ticks, a motion and then each driven wheel's effort). NaN where a copy diverged.

        The run-up lays the ruts that the wheels are in when the window begins.
        """
        ensemble, vehicle, rows = self._ensemble, self._vehicle, []
        ensemble.begin([[soil] for soil in soils], run_up[0], np.zeros(2), np.eye(3))
        poses = ensemble.poses()
        for index, tick in enumerate([*run_up, *window]):
            known = not np.isnan(tick.down).any()
            ensemble.turn_gravity(poses[1] @ tick.down if known else np.tile([0.0, 0.0, -1.0], (len(soils), 1)))
            ensemble.robots.command(*vehicle.terms(tick.speeds, tick.positions))
            if index < len(run_up):
                ensemble.batch.step(ensemble.steps)
                poses = ensemble.poses()
                continue
            efforts = np.zeros((len(soils), len(vehicle.joints)))
            for _ in range(ensemble.steps):
                ensemble.batch.step()
                efforts += ensemble.robots.joint_efforts / ensemble.steps
            before, poses = poses, ensemble.poses()
            rows.append(np.hstack([motion_between(*before, *poses), efforts[:, vehicle.wheels]]))
        return np.where(ensemble.batch.diverged[:, None, None], np.nan, np.stack(rows, axis=1))
