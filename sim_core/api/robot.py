"""A robot as Python sees it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import ArrayLike, NDArray

from sim_core.api.commanded import Commanded, Targets
from sim_core.api.engine import Engine
from sim_core.api.entity import Entity
from sim_core.api.mechanics.mixins import RobotMechanics
from sim_core.api.sensor import Sensor
from sim_core.assembly.index import RobotIndex
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import CommandError, checked_number, unknown_name
from sim_core.maths.vectors import ZERO
from sim_core.rigid.control.drives import plan_twist
from sim_core.sensors.frame import RobotState
from sim_core.sensors.poses import Pose
from sim_core.sensors.wheels import Wheels


class Robot(Entity[data.Robot], Commanded, RobotMechanics):
    """Commands may come from any thread."""

    def __init__(self, engine: Engine, description: data.Robot) -> None:
        super().__init__(engine, description)
        self.joint_names = list(self._index.joints)
        self.sensors = {sensor.name: Sensor(engine, description, sensor) for sensor in description.sensors}

    @property
    def mass(self) -> float:
        """Of all its links, in kg."""
        return self._engine.tuning.scales.mass * math.fsum(link.inertial.mass for link in self.description.links)

    @property
    def _index(self) -> RobotIndex:
        self._require_present()
        return self._engine.assembly.robots[self.name]

    @property
    def _now(self) -> RobotState:
        self._require_present()
        return self._engine.frame().robot(self.description)

    @property
    def joint_positions(self) -> Floats:
        return self._now.joint_positions

    @property
    def joint_velocities(self) -> Floats:
        return self._now.joint_velocities

    @property
    def joint_efforts(self) -> Floats:
        """What the motors applied over the last step."""
        return self._now.joint_efforts

    @property
    def wheels(self) -> Wheels:
        """The slip, sinkage and force of each wheel or track of the drive."""
        return self._now.wheels

    def link_pose(self, link: str) -> Pose:
        return self._now.link_pose(link)

    def set_joint_state(self, positions: Targets | None = None, velocities: Targets | None = None) -> None:
        """Move joints at once, with no regard to physics."""
        new_positions, new_velocities = self._checked(positions, "position"), self._checked(velocities, "velocity")
        model = self._engine.assembly.model
        with self._engine.changing_state("set a joint's state") as state:
            for joint, value in new_positions.items():
                state.positions[model.joints[self._index.joints[joint]].coordinate] = value
            for joint, value in new_velocities.items():
                state.velocities[model.joints[self._index.joints[joint]].dof] = value

    def command_twist(self, linear: float, angular: float, timeout: float | None = None, lateral: float = 0.0) -> None:
        """Drive at m/s and rad/s. After `timeout` simulated seconds, if given, the wheels brake."""
        if self.description.drive is None:
            raise CommandError(f"robot '{self.name}' has no drive; name its wheels under `drive` in the world file")
        named = (linear, "the linear velocity"), (lateral, "the lateral velocity"), (angular, "the turn rate")
        plan = plan_twist(self.description, *(checked_number(value, meaning) for value, meaning in named))
        terms = {
            "position": self._checked(plan.positions, "position"),
            "velocity": self._checked(plan.velocities, "velocity"),
        }
        with self._engine.lock:  # so that the clock is not set back between reading it and commanding
            self._hold(terms, self._engine.step_after(timeout, "the timeout"), plan.twist)

    def apply_wrench(
        self,
        link: str,
        force: ArrayLike = ZERO,
        torque: ArrayLike = ZERO,
        position: ArrayLike = ZERO,
        duration: float | None = None,
    ) -> None:
        """Push in world axes, at a point in the link's frame, until replaced or for some simulated seconds."""
        if link not in self._index.links:
            raise CommandError(unknown_name(f"robot '{self.name}'", "link", link, self._index.links))
        with self._engine.lock:
            self._push(self._index.links[link], force, torque, position, duration)

    @contextmanager
    def _commands(self) -> Iterator[NDArray[Any]]:
        with self._engine.commanding() as control:
            yield control.commands.array
