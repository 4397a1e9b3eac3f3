"""The model's sensors, and the room for their samples."""

import math
from dataclasses import dataclass, field

from sim_core.assembly.flaws import draw_imu
from sim_core.assembly.gauges import build_gauge
from sim_core.assembly.index import RobotIndex
from sim_core.assembly.transforms import Seat, as_fields
from sim_core.description import DescriptionError, data
from sim_core.description.data import LONGEST_DELAY
from sim_core.description.sensors import imu
from sim_core.description.sensors.bumper import Bumper
from sim_core.description.sensors.encoder import Encoder
from sim_core.description.sensors.force_torque import ForceTorque
from sim_core.jit.structs import Table
from sim_core.rigid.model.devices import Gauge, Mount
from sim_core.rigid.model.model import BUMPER, ENCODER, IMU, SWEEP, VIEW, WRENCH, Imu, Sensor
from sim_core.rigid.sampling.forces import BUMPER_VALUES, WRENCH_VALUES
from sim_core.rigid.sampling.noise import stream_of
from sim_core.rigid.sampling.trail import TRAIL
from sim_core.sensors.imu import IMU_MEMORY, IMU_WIDTH

MOST_BYTES = 4e9  # of room for samples on their way; it is touched only as latency or a fault delays them
KINDS = {"imu": IMU, "encoder": ENCODER, "force_torque": WRENCH, "bumper": BUMPER}
MEMORIES = {IMU: IMU_MEMORY, SWEEP: TRAIL, WRENCH: WRENCH_VALUES, BUMPER: BUMPER_VALUES}


def _kind_of(described: data.Sensor) -> int:
    return KINDS.get(described.type, SWEEP if described.sweeps else VIEW)


@dataclass
class Sensors:
    world: data.World
    view_width: int
    all: list[Sensor] = field(default_factory=list)
    mounts: list[Table[Mount]] = field(default_factory=list)
    imus: list[Imu] = field(default_factory=list)
    gauges: list[Gauge] = field(default_factory=list)
    slot_count: int = 0
    value_count: int = 0
    memory_count: int = 0

    def add(self, robot: data.Robot, described: data.Sensor, index: RobotIndex, seat: Seat) -> None:
        world, kind = self.world, _kind_of(described)
        mount, is_view = Mount(body=seat[0], **as_fields(seat[1] @ described.origin)), kind in (VIEW, SWEEP)
        joints = [index.joints[joint] for joint in described.joints] if isinstance(described, Encoder) else []
        memory = 1 + len(joints) if kind == ENCODER else MEMORIES.get(kind, 0)
        sensor = Sensor(
            samples_per_step=described.rate * world.timestep,
            latency=round(described.latency / world.timestep),
            stream=stream_of(world.seed, robot.name, described.name),
            mount=mount,
            kind=kind,
            joints=Table.of(int, joints),
            is_view=is_view,
            casts_rays=described.rays > 0,
            first_memory=self.memory_count,
            memory_width=memory,
            first_slot=self.slot_count,
            slots=math.ceil((described.latency + LONGEST_DELAY + world.timestep) * described.rate) + 3,
            first_value=self.value_count,
            width=self.view_width + memory if is_view else IMU_WIDTH if kind == IMU else memory + len(joints),
        )
        if isinstance(described, imu.Imu):
            sensor.part = index.imus[described.name] = len(self.imus)
            given = {"mount": mount, "sensor": len(self.all), "stream": sensor.stream}
            given["starts_supported"] = robot.fixed_base or robot.kinematic or len(robot.position) == 2
            self.imus.append(Imu(**given, **draw_imu(described, int(sensor.stream))))
        if isinstance(described, ForceTorque | Bumper):
            self.gauges.append(build_gauge(world, robot, index, described, len(self.all)))
        index.sensors[described.name] = len(self.all)
        self.all.append(sensor)
        self.mounts.append(Table.of(Mount, [mount]))
        self.slot_count += sensor.slots
        self.value_count += sensor.slots * sensor.width
        self.memory_count += memory
        if 8 * self.value_count > MOST_BYTES:
            raise DescriptionError(
                f"{world.name}: with {described.name!r} of {robot.name!r}, the sensors need over "
                f"{1e-9 * MOST_BYTES:g} GB for samples on their way, each of which notes {self.view_width:,} positions "
                "and velocities. Lower their `rate` or `latency`, or have fewer sensors or moving objects."
            )
