"""One face for Grouser and its peers, so that a benchmark is written once."""

import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping

from sim_core import Simulation
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.sensors.frame import Pose

Targets = Mapping[str, float]


class Engine(ABC):
    """A world with at most one robot. A step that diverges raises SimulationError."""

    def __init__(self, world: data.World) -> None:
        self.world = world
        self.steps, self._calls, self._spent = 0, 0, 0.0

    @property
    def time(self) -> float:
        return self.steps * self.world.timestep

    def run(self, seconds: float) -> None:
        """Take the nearest whole number of steps, on the thread's CPU clock."""
        count = round(seconds / self.world.timestep)
        self._spent += self._timed(count)
        self._calls += 1
        self.steps += count

    def cost(self) -> float:
        """CPU seconds a step so far, less what the same calls from Python cost when they take no step."""
        return (self._spent - self._calls * self.call_cost()) / self.steps

    def call_cost(self) -> float:
        return statistics.median(self._timed(0) for _ in range(101))

    def _timed(self, count: int) -> float:
        start = time.thread_time()
        self._step(count)
        return time.thread_time() - start

    @abstractmethod
    def _step(self, count: int) -> None: ...

    @abstractmethod
    def command(self, positions: Targets | None = None, velocities: Targets | None = None) -> None:
        """Set targets for effort = kp (position - q) + kd (velocity - v), within the effort limit."""

    @abstractmethod
    def apply_torque(self, link: str, torque: data.Triple) -> None:
        """Hold a torque, in world axes, on a link that has a joint of its own."""

    @abstractmethod
    def pose(self, name: str) -> Pose:
        """Of an object, or of a link of the robot."""

    @abstractmethod
    def joint_positions(self) -> Floats:
        """Of the robot's moving joints, in file order."""


class Grouser(Engine):
    def __init__(self, world: data.World) -> None:
        super().__init__(world)
        self.sim = Simulation(world)

    def _step(self, count: int) -> None:
        self.sim.step(count)

    def command(self, positions: Targets | None = None, velocities: Targets | None = None) -> None:
        self.sim.robots["robot"].command(positions, velocities)

    def apply_torque(self, link: str, torque: data.Triple) -> None:
        self.sim.robots["robot"].apply_wrench(link, torque=torque)

    def pose(self, name: str) -> Pose:
        return self.sim.objects[name].pose if name in self.sim.objects else self.sim.robots["robot"].link_pose(name)

    def joint_positions(self) -> Floats:
        return self.sim.robots["robot"].joint_positions


def plain_friction(material: data.Material) -> float:
    """The one value of a material that the peers are given."""
    if (
        material.cross_friction not in (None, material.friction)
        or material.restitution
        or material.rolling_friction
        or material.spinning_friction
    ):
        raise ValueError(f"a peer takes only plain friction, not {material}")
    return material.friction
