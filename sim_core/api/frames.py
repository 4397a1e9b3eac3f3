"""A frame: the world at one step, frozen, and all that can be read from it."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from sim_core.api import frame_layout as layout
from sim_core.api.contact_forces import ContactForces, unpack_contacts
from sim_core.api.wheel_loads import LOAD_VALUES
from sim_core.api.wheels import WheelMeter, Wheels
from sim_core.assembly.index import RobotIndex
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import unknown_name
from sim_core.rigid.model.model import NONE
from sim_core.rigid.sampling.noise import is_due
from sim_core.sensors.sight import Delivery, Sight, build_readers
from sim_core.sensors.view import Pose, View

if TYPE_CHECKING:
    from sim_core.grains.copies import Spheres


class Frame:
    """It never changes, so it may be kept or handed to another thread. Poses and readings are worked out on demand."""

    def __init__(
        self, assembly: Assembly, wheels: WheelMeter, values: Floats, grains: "Mapping[int, Spheres]", resets: int
    ) -> None:
        self._assembly, self._wheels, self._values, self._grains = assembly, wheels, values, grains
        self.world = assembly.world  # another object once entities have come or gone
        self.resets = resets  # of the state, restores included
        self.step = int(values[layout.STEP])
        self.time = self.step * assembly.world.timestep
        self.time_ns = round(self.step * (assembly.world.timestep * 1e9))
        self.spheres = grains.get(self.step)  # at a step at which a lidar or a runner's `grain_rate` is due
        self.repeats = False  # whether an earlier frame had this step, and so its readings
        state = assembly.state
        velocities = layout.MOTION + len(state.positions)
        efforts = velocities + len(state.velocities)
        loads = efforts + len(state.joints)
        headings = loads + LOAD_VALUES * wheels.count
        self._positions, self._velocities = values[layout.MOTION : velocities], values[velocities:efforts]
        self._efforts, self._loads = values[efforts:loads], values[loads:headings]
        self._headings = values[headings:][: layout.HEADING * len(state.sample_queues)].reshape(-1, layout.HEADING)
        self._readings: dict[int, Any] = {}  # by sensor

    def due(self, rate: float) -> bool:
        """Whether something that happens `rate` times a simulated second happens at this step."""
        return is_due(self.step, rate * self._assembly.world.timestep)

    @property
    def robots(self) -> Mapping[str, "RobotState"]:
        return {robot.name: self.robot(robot) for robot in self.world.robots}

    def robot(self, description: data.Robot) -> "RobotState":
        return RobotState(self, description, self._assembly.robots[description.name])

    def entity(self, description: data.Robot | data.Object) -> Pose:
        """Of an object's origin, or a robot's root link."""
        return self.pose(self._assembly.mount_of(description))

    @cached_property
    def objects(self) -> Mapping[str, Pose]:
        return {name: self.pose(mount) for name, mount in self._assembly.objects.items()}

    @cached_property
    def view(self) -> View:
        return View(self._assembly, self.step, self._positions, self._velocities, self.spheres)

    @property
    def has_contacts(self) -> bool:
        return bool(self._values[layout.CONTACTS] != NONE)

    @cached_property
    def contacts(self) -> ContactForces | None:
        """Of the step that led to this frame; None unless they were asked for, as by a runner's `contact_rate`."""
        start = int(self._values[layout.CONTACTS])
        return None if start == NONE else unpack_contacts(self._values[start:], self.view)

    def pose(self, mount: int) -> Pose:
        return self.view.pose(mount)

    @property
    def mount_positions(self) -> Floats:
        """(mounts, 3): the origin of every link, then of every object."""
        return self.view.poses[0].copy()

    def reading(self, sensor: int) -> Any:
        """A sensor's latest, or None. That of a view is only in the frame of the step at which it was delivered."""
        if sensor not in self._readings:
            heading, parts = self._headings[sensor].tolist(), self._assembly
            if heading[layout.DUE] == NONE or heading[layout.VALUES] == NONE:
                return None
            values = self._values[int(heading[layout.VALUES]) :][: parts.sensor_widths[sensor]]
            delivery = Delivery(int(heading[layout.STAMP]), int(heading[layout.SOURCE]), heading[layout.BIAS :], values)
            self._readings[sensor] = parts.derived(build_readers)[sensor](
                Sight(parts, sensor, delivery, self._grains, self.view)
            )
        return self._readings[sensor]

    @cached_property
    def _measured(self) -> dict[str, Wheels]:
        return self._wheels.measure(self.view, self._loads)

    @cached_property
    def _delivering(self) -> list[bool]:
        return ((self._headings[:, layout.DUE] == self.step) & (not self.repeats)).tolist()


class Readings(Mapping[str, Any]):
    """By sensor. Each is worked out when it is first looked up."""

    def __init__(self, frame: Frame, sensors: dict[str, int]) -> None:
        self._frame, self._sensors = frame, sensors

    def __getitem__(self, name: str) -> Any:
        return self._frame.reading(self._sensors[name])

    def __contains__(self, name: object) -> bool:
        return name in self._sensors

    def __iter__(self) -> Iterator[str]:
        return iter(self._sensors)

    def __len__(self) -> int:
        return len(self._sensors)


class RobotState:
    """One robot in a frame. Joint arrays follow the robot's `joint_names`."""

    def __init__(self, frame: Frame, description: data.Robot, index: RobotIndex) -> None:
        self._frame, self._description, self._index = frame, description, index

    @property
    def joint_positions(self) -> Floats:
        return self._frame._positions[self._index.coordinates]

    @property
    def joint_velocities(self) -> Floats:
        return self._frame._velocities[self._index.dofs]

    @property
    def joint_efforts(self) -> Floats:
        """What the motors applied over the step that led to this frame."""
        return self._frame._efforts[list(self._index.joints.values())]

    def link_pose(self, link: str) -> Pose:
        if link not in self._index.links:
            raise KeyError(unknown_name(f"robot '{self._description.name}'", "link", link, self._index.links))
        return self._frame.pose(self._index.links[link])

    @property
    def wheels(self) -> Wheels:
        """The wheels or tracks of the robot's drive."""
        return self._frame._measured[self._description.name]

    def latest(self, sensor: str) -> Any:
        return self._frame.reading(self._index.sensors[sensor])

    @property
    def readings(self) -> Readings:
        """Of the sensors that delivered at this very step."""
        delivering = self._frame._delivering
        return Readings(self._frame, {name: index for name, index in self._index.sensors.items() if delivering[index]})
