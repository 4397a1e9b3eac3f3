"""A delivered sample, as a sensor's reader gets it.

The module of each type of sensor has `build_reader(sensor, robot, assembly) -> Reader`. A reading is a pure function of
its sight, so it is the same on whichever thread it is made, and however late.
"""

from collections.abc import Callable, Mapping
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from sim_core.assembly.world import Assembly
from sim_core.description.data import Floats
from sim_core.sensors.view import Pose, View

if TYPE_CHECKING:
    from sim_core.grains.copies import Spheres


class Delivery(NamedTuple):
    stamp: int  # the step that it claims to be of
    source: int  # the step that it is of
    bias: list[float]
    values: Floats


class Sight:
    def __init__(
        self, parts: Assembly, sensor: int, delivery: Delivery, grains: "Mapping[int, Spheres]", now: View | None = None
    ) -> None:
        self._parts, self._sensor, self._grains, self._now = parts, sensor, grains, now
        self.time = delivery.stamp * parts.world.timestep  # s, for the reading's stamp
        self.step = delivery.source  # which its noise goes by
        self.bias = delivery.bias  # of a fault, to be added by the reader of a view
        self.values = delivery.values

    @cached_property
    def view(self) -> View:
        """The world when the sample was taken."""
        if self._now is not None and self._now.step == self.step:
            return self._now
        first, second = len(self._parts.state.positions), len(self._parts.state.velocities)
        positions, velocities = self.values[:first], self.values[first : first + second]
        return View(self._parts, self.step, positions, velocities, self._grains.get(self.step))

    @property
    def memory(self) -> Floats:
        """What the sensor had gathered, such as its trail."""
        return self.values[len(self._parts.state.positions) + len(self._parts.state.velocities) :]

    @cached_property
    def pose(self) -> Pose:
        """Of the sensor itself."""
        return Pose(*(field[0] for field in self.view.locate(self._parts.sensors.mounts[self._sensor])))


Reader = Callable[[Sight], Any]


def build_readers(parts: Assembly) -> list[Reader]:
    """One for each sensor. Making them loads all that they need."""
    sensors = [(robot, sensor) for robot in parts.world.robots for sensor in robot.sensors]
    return [import_module(f"sim_core.sensors.{s.type}").build_reader(s, robot, parts) for robot, s in sensors]
