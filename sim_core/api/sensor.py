"""A sensor as Python sees it."""

from typing import Any

from sim_core.api.engine import Engine
from sim_core.description import data
from sim_core.rigid.sampling.queues import held_samples
from sim_core.sensors.frame import frame_in


class Sensor:
    def __init__(self, engine: Engine, robot: data.Robot, description: data.Sensor) -> None:
        self.description, self._engine, self._robot = description, engine, robot
        self._last: tuple[object, Any] = None, None  # what names the last reading, and that reading

    def read(self) -> Any:
        """The latest reading, or None if there has yet to be one."""
        engine, parts = self._engine, self._engine.assembly
        index = parts.robots[self._robot.name].sensors[self.description.name]
        if not parts.model.sensors[index].is_view:
            return engine.frame().robot(self._robot).latest(self.description.name)
        engine.require_idle(f"read a {self.description.type}; take it from a frame's readings")
        delivered, samples, values = held_samples(parts.model, parts.state, index)
        if not delivered:
            return None
        sample = int(samples[0].stamp), int(samples[0].source), samples[0].bias.tolist()
        if self._last[0] != (key := (engine.changes, *sample)):
            seen = frame_in(parts, sample[1], values[0], parts.copies.at_rest())
            self._last = key, seen.read(index, *sample, values[0])
        return self._last[1]
