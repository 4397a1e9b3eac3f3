"""A robot's sensors as Python sees them. Each reads its latest delivery, or None if it has yet to make one."""

from typing import TYPE_CHECKING

from sim_core.description import data
from sim_core.frames import Delivery, read_lidar
from sim_core.sensors.imu import ImuReading
from sim_core.sensors.lidar import LidarReading
from sim_core.sensors.rings import held_samples

if TYPE_CHECKING:
    from sim_core.simulation import Simulation


class Imu:
    def __init__(self, simulation: "Simulation", robot: data.Robot, description: data.Imu) -> None:
        self.description, self._simulation, self._robot = description, simulation, robot

    def read(self) -> ImuReading | None:
        frame = self._simulation.frame()
        delivery = frame.robot(self._robot).delivery(self.description.name)
        return delivery and ImuReading.of(delivery.stamp * frame.world.timestep, delivery.values)


class Lidar:
    def __init__(self, simulation: "Simulation", robot: data.Robot, description: data.Lidar) -> None:
        self.description, self._simulation, self._robot = description, simulation, robot

    def read(self) -> LidarReading | None:
        self._simulation.require_idle("read a lidar; take it from a frame's readings")
        parts = self._simulation.assembly
        index = parts.robots[self._robot.name].sensors[self.description.name]
        delivered, samples, values = held_samples(parts.model, parts.state, index)
        if not delivered:
            return None
        delivery = Delivery(int(samples[0].stamp), int(samples[0].source), samples[0].bias.tolist(), values[0])
        return read_lidar(parts, self.description, index, delivery, parts.copies.scanned if parts.copies else {})
