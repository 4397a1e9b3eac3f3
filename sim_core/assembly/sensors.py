"""The model's sensors, and the room for their samples."""

import math
from dataclasses import dataclass, field
from typing import TypeVar

from sim_core.assembly.index import RobotIndex
from sim_core.assembly.transforms import Seat, as_fields
from sim_core.description import data
from sim_core.description.fault_data import LONGEST_DELAY
from sim_core.model.devices import Mount
from sim_core.model.model import Imu, Lidar, Sensor
from sim_core.sensors.imu import IMU_VALUES
from sim_core.sensors.sampling import stream_of

Part = TypeVar("Part", Imu, Lidar)


def _build_part(kind: type[Part], described: data.Sensor, **given: object) -> Part:
    return kind(**given, **{name: getattr(described, name) for name in kind.__annotations__ if name not in given})


@dataclass
class Sensors:
    world: data.World
    view_width: int
    all: list[Sensor] = field(default_factory=list)
    imus: list[Imu] = field(default_factory=list)
    lidars: list[Lidar] = field(default_factory=list)
    slot_count: int = 0
    value_count: int = 0

    def add(self, robot: data.Robot, described: data.Sensor, index: RobotIndex, seat: Seat) -> None:
        world, is_view = self.world, not isinstance(described, data.Imu)
        sensor = Sensor(
            samples_per_step=described.rate * world.timestep,
            latency=round(described.latency / world.timestep),
            stream=stream_of(world.seed, robot.name, described.name),
            is_view=is_view,
            part=len(self.lidars if is_view else self.imus),
            first_slot=self.slot_count,
            slots=math.ceil((described.latency + LONGEST_DELAY + world.timestep) * described.rate) + 3,
            first_value=self.value_count,
            width=self.view_width if is_view else IMU_VALUES,
        )
        common = {"mount": Mount(body=seat[0], **as_fields(seat[1] @ described.origin)), "stream": sensor.stream}
        if is_view:
            self.lidars.append(_build_part(Lidar, described, **common))
        else:
            supported = robot.fixed_base or robot.kinematic or len(robot.position) == 2
            index.imus[described.name] = len(self.imus)
            self.imus.append(_build_part(Imu, described, sensor=len(self.all), starts_supported=supported, **common))
        index.sensors[described.name] = len(self.all)
        self.all.append(sensor)
        self.slot_count += sensor.slots
        self.value_count += sensor.slots * sensor.width
