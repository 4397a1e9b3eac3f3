"""The model's sensors, and the room for their samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from sim_core.assembly.bodies import RobotIndex
from sim_core.assembly.elements import Elements
from sim_core.assembly.flaws import draw_imu
from sim_core.assembly.transforms import Seat, as_fields
from sim_core.description import DescriptionError, data
from sim_core.description.data import LONGEST_DELAY
from sim_core.description.sensors import imu
from sim_core.description.sensors.bumper import Bumper
from sim_core.description.sensors.encoder import Encoder
from sim_core.description.sensors.force_torque import ForceTorque
from sim_core.jit.stages import address_of
from sim_core.jit.structs import Struct, Table
from sim_core.rigid.model.model import OWN, Imu, LinkInertia, Mount, SensedLinks, Sensor
from sim_core.rigid.sampling.encoders import count_step, sample_encoders
from sim_core.rigid.sampling.forces import BUMPER_VALUES, WRENCH_VALUES, feel_forces, sample_forces
from sim_core.rigid.sampling.imu import IMU_MEMORY, IMU_WIDTH, feel_motion, sample_imu
from sim_core.rigid.sampling.noise import stream_of
from sim_core.rigid.sampling.queues import sample_view
from sim_core.rigid.sampling.trail import TRAIL, extend_trail

MOST_BYTES = 4e9  # of room for samples on their way; it is touched only as latency or a fault delays them


Party = tuple[str, str | None]  # a robot and its link, or an object


@dataclass
class Sensors:
    world: data.World
    view_width: int
    elements: Elements
    all: list[Sensor] = field(default_factory=list)
    widths: list[int] = field(default_factory=list)  # these two as the model has them, for quick reading
    is_view: list[bool] = field(default_factory=list)
    imus: list[Imu] = field(default_factory=list)
    slot_count: int = 0
    value_count: int = 0
    memory_count: int = 0

    @cached_property
    def mount_table(self) -> Table[Mount]:
        return Table.of(Mount, [sensor.mount for sensor in self.all])

    def add(self, robot: data.Robot, described: data.Sensor, index: RobotIndex, seat: Seat) -> None:
        world, mount = self.world, Mount(body=seat[0], **as_fields(seat[1] @ described.origin))
        sensor = Sensor(
            samples_per_step=described.rate * world.timestep,
            latency=round(described.latency / world.timestep),
            stream=stream_of(world.seed, robot.name, described.name),
            mount=mount,
            casts_rays=described.rays > 0,
            first_memory=self.memory_count,
            first_slot=self.slot_count,
            slots=math.ceil((described.latency + LONGEST_DELAY + world.timestep) * described.rate) + 3,
            first_value=self.value_count,
        )
        if own := SAMPLERS.get(described.type, _view)(self, sensor, described, robot, index):
            sensor.data = own.address
            self.elements.own_data.append(own)
        index.sensors[described.name] = len(self.all)
        self.all.append(sensor)
        self.widths.append(int(sensor.width))
        self.is_view.append(bool(sensor.is_view))
        self.slot_count += sensor.slots
        self.value_count += sensor.slots * sensor.width
        self.memory_count += sensor.memory_width
        if 8 * self.value_count > MOST_BYTES:
            raise DescriptionError(
                f"{world.name}: with {described.name!r} of {robot.name!r}, the sensors need over "
                f"{1e-9 * MOST_BYTES:g} GB for samples on their way, each of which notes {self.view_width:,} positions "
                "and velocities. Lower their `rate` or `latency`, or have fewer sensors or moving objects."
            )


def _view(sensors: Sensors, sensor: Sensor, described: data.Sensor, _robot: data.Robot, _index: RobotIndex) -> None:
    """Most sensors only note where everything is, and look at that when they are read."""
    sensor.is_view, sensor.sample = True, address_of(sample_view)
    if described.sweeps:
        sensor.memory_width, sensor.follow = TRAIL, address_of(extend_trail)
    sensor.width = sensors.view_width + sensor.memory_width


def _imu(sensors: Sensors, sensor: Sensor, described: imu.Imu, robot: data.Robot, index: RobotIndex) -> Imu:
    sensor.feel, sensor.sample = address_of(feel_motion), address_of(sample_imu)
    sensor.memory_width, sensor.width = IMU_MEMORY, IMU_WIDTH
    index.imus[described.name] = number = len(sensors.imus)
    given = {"number": number, "mount": sensor.mount, "sensor": len(sensors.all), "stream": sensor.stream}
    given["starts_supported"] = robot.fixed_base or robot.kinematic or len(robot.position) == 2
    sensors.imus.append(Imu(**given, **draw_imu(described, int(sensor.stream))))
    return sensors.imus[-1]


def _encoder(_sensors: Sensors, sensor: Sensor, described: Encoder, _robot: data.Robot, index: RobotIndex) -> None:
    sensor.follow, sensor.sample = address_of(count_step), address_of(sample_encoders)
    sensor.joints = Table.of(int, [index.joints[joint] for joint in described.joints])
    sensor.memory_width, sensor.width = 1 + len(sensor.joints), 1 + 2 * len(sensor.joints)


def _force_sensor(
    sensors: Sensors, sensor: Sensor, described: ForceTorque | Bumper, robot: data.Robot, index: RobotIndex
) -> SensedLinks:
    sensor.feel, sensor.sample = address_of(feel_forces), address_of(sample_forces)
    sensor.memory_width = sensor.width = BUMPER_VALUES if isinstance(described, Bumper) else WRENCH_VALUES
    sensor.needs_step = True  # before one no force has acted, and a zero would spoil a tare
    return build_sensed_links(sensors.world, robot, index, described)


# Each tells a sensor its stages and its room, and returns the struct that the stages get first, if there is one.
SAMPLERS: dict[str, Callable[..., Struct | None]] = {
    "imu": _imu,
    "encoder": _encoder,
    "force_torque": _force_sensor,
    "bumper": _force_sensor,
    "plugin": lambda sensors, sensor, own, robot, index: sensors.elements.add_sensor(sensor, own.plugin, robot, index),
}


def parties_of(world: data.World) -> list[Party]:
    """In the order of the mounts."""
    links: list[Party] = [(robot.name, link.name) for robot in world.robots for link in robot.links]
    return links + [(thing.name, None) for thing in world.objects]


def mark_of(party: Party) -> int:
    """A number that a float holds exactly, and that stays the same as other entities come and go."""
    return 1 + stream_of(*party) % 2**52


def build_sensed_links(
    world: data.World, robot: data.Robot, index: RobotIndex, described: ForceTorque | Bumper
) -> SensedLinks:
    links, threshold = described.links, described.threshold if isinstance(described, Bumper) else 0.0
    marks = Table.of(int, [mark_of(party) for party in parties_of(world)])
    marks.array[[index.links[link] for link in links]] = OWN
    felt = [(index.links[link.name], link.inertial) for link in robot.links if link.name in links]
    members = [LinkInertia(link=link, mass=part.mass, centre=part.centre, inertia=part.tensor) for link, part in felt]
    return SensedLinks(
        is_bumper=isinstance(described, Bumper),
        members=Table.of(LinkInertia, members),
        marks=marks,
        threshold=threshold,
    )
