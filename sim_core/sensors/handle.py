"""A sensor as Python sees it."""

from typing import TYPE_CHECKING, Any

from sim_core.description import data
from sim_core.rigid.sampling.queues import held_samples
from sim_core.sensors.sight import Delivery, Sight

if TYPE_CHECKING:
    from sim_core.api.simulation import Simulation


class Sensor:
    def __init__(self, simulation: "Simulation", robot: data.Robot, description: data.Sensor) -> None:
        self.description, self._simulation, self._robot = description, simulation, robot
        self._last: tuple[object, Any] = None, None  # what names the last reading, and that reading

    def read(self) -> Any:
        """The latest reading, or None if there has yet to be one."""
        simulation, parts = self._simulation, self._simulation.assembly
        index = parts.robots[self._robot.name].sensors[self.description.name]
        if not parts.model.sensors[index].is_view:
            return simulation.frame().robot(self._robot).latest(self.description.name)
        simulation.require_idle(f"read a {self.description.type}; take it from a frame's readings")
        delivered, samples, values = held_samples(parts.model, parts.state, index)
        if not delivered:
            return None
        delivery = Delivery(int(samples[0].stamp), int(samples[0].source), samples[0].bias.tolist(), values[0])
        if self._last[0] != (key := (simulation.changes, *delivery[:3])):
            sight = Sight(parts, index, delivery, parts.copies.scanned if parts.copies else {})
            self._last = key, parts.readers[index](sight)
        return self._last[1]
