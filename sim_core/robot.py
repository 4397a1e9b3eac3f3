"""A robot, a sensor and an object as Python sees them."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import TYPE_CHECKING

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import CommandError, unknown_name
from sim_core.frames import Pose, RobotState, read_lidar
from sim_core.mechanics.mixins import ObjectMechanics, RobotMechanics
from sim_core.model.state import NEVER
from sim_core.sensors.imu import ImuReading
from sim_core.sensors.lidar import LidarReading

if TYPE_CHECKING:
    from sim_core.simulation import Simulation

Targets = Mapping[str, float]

LARGEST_VALUE = 1e12  # of a command or a joint's state; beyond it the solver's products could overflow


def _number(value: object, meaning: str) -> float:
    if not isinstance(value, Real) or not abs(float(value)) <= LARGEST_VALUE:
        raise CommandError(f"{meaning} is {value}; give a finite number no larger than {LARGEST_VALUE:g}")
    return float(value)


class Imu:
    def __init__(self, simulation: "Simulation", description: data.Imu, index: int) -> None:
        self.description, self._simulation, self._index = description, simulation, index

    def read(self) -> ImuReading:
        """The latest sample."""
        return self._simulation.frame().imu_reading(self._index)


class Lidar:
    def __init__(self, simulation: "Simulation", description: data.Lidar, index: int) -> None:
        self.description, self._simulation, self._index = description, simulation, index

    def read(self) -> LidarReading:
        """The latest scan."""
        self._simulation.require_idle("read a lidar; take it from a frame's readings")
        assembly = self._simulation.assembly
        positions = assembly.state.scan_positions.array.reshape(len(assembly.model.lidars), -1)[self._index]
        step = int(assembly.state.scan_steps[self._index])
        return read_lidar(assembly, self._index, self.description.samples, step, positions)


class Object(ObjectMechanics):
    """An object's origin, now, in the world frame."""

    def __init__(self, simulation: "Simulation", description: data.Object) -> None:
        self.name, self.description, self._simulation = description.name, description, simulation

    @property
    def pose(self) -> Pose:
        return self._simulation.frame().pose(self._simulation.assembly.objects[self.name])

    @property
    def position(self) -> Floats:
        return self.pose.position

    @property
    def quaternion(self) -> Floats:
        return self.pose.quaternion

    @property
    def linear_velocity(self) -> Floats:
        return self.pose.linear_velocity

    @property
    def angular_velocity(self) -> Floats:
        return self.pose.angular_velocity


class Robot(RobotMechanics):
    """Commands are held until replaced, and may come from any thread. A joint with no command is free."""

    def __init__(self, simulation: "Simulation", description: data.Robot) -> None:
        self.name, self.description, self._simulation = description.name, description, simulation
        self._index = simulation.assembly.robots[self.name]
        self.mass = math.fsum(link.inertial.mass for link in description.links)
        self.joint_names = list(self._index.joints)
        self.sensors: dict[str, Imu | Lidar] = {
            sensor.name: Imu(simulation, sensor, self._index.imus[sensor.name])
            if isinstance(sensor, data.Imu)
            else Lidar(simulation, sensor, self._index.lidars[sensor.name])
            for sensor in description.sensors
        }

    @property
    def _now(self) -> RobotState:
        return RobotState(self._simulation.frame(), self.description, self._index)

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

    def link_pose(self, link: str) -> Pose:
        return self._now.link_pose(link)

    def set_joint_state(self, positions: Targets | None = None, velocities: Targets | None = None) -> None:
        """Move joints at once, with no regard to physics."""
        new_positions, new_velocities = self._checked(positions, "position"), self._checked(velocities, "velocity")
        model = self._simulation.assembly.model
        with self._simulation.changing_state("set a joint's state") as state:
            for joint, value in new_positions.items():
                state.positions[model.joints[joint].coordinate] = value
            for joint, value in new_velocities.items():
                state.velocities[model.joints[joint].freedom] = value

    def command_position(self, positions: Targets) -> None:
        self.command(positions=positions)

    def command_velocity(self, velocities: Targets) -> None:
        self.command(velocities=velocities)

    def command_effort(self, efforts: Targets) -> None:
        self.command(efforts=efforts)

    def command(
        self, positions: Targets | None = None, velocities: Targets | None = None, efforts: Targets | None = None
    ) -> None:
        """Replace the commands of the joints named. Several terms for one joint add up."""
        self._hold(
            self._checked(positions, "position"),
            self._checked(velocities, "velocity"),
            self._checked(efforts, "effort"),
        )

    def command_twist(self, linear: float, angular: float, timeout: float | None = None) -> None:
        """Drive at m/s and rad/s. After `timeout` simulated seconds, if given, the wheels brake."""
        drive = self.description.drive
        if drive is None:
            raise CommandError(f"robot '{self.name}' has no drive; name its wheels under `drive` in the world file")
        ahead, turn = _number(linear, "the linear velocity"), 0.5 * drive.separation * _number(angular, "the turn rate")
        sides = [(wheel, ahead - turn) for wheel in drive.left] + [(wheel, ahead + turn) for wheel in drive.right]
        speeds = {self._index.joints[wheel.joint]: wheel.direction * speed / wheel.radius for wheel, speed in sides}
        assembly, expires = self._simulation.assembly, NEVER
        # Slowing all the wheels alike keeps the curve, which clipping the fastest would not.
        excess = max(
            1.0, *(abs(speed) / assembly.model.joints[joint].velocity_limit for joint, speed in speeds.items())
        )
        if timeout is not None:
            expires = min(
                int(assembly.state.step) + round(_number(timeout, "the timeout") / assembly.world.timestep), NEVER
            )
        self._hold({}, {joint: speed / excess for joint, speed in speeds.items()}, {}, expires)

    def release(self, joints: Iterable[str] | None = None) -> None:
        """Let joints, by default all, turn freely."""
        self.command_effort(dict.fromkeys(self.joint_names if joints is None else joints, 0.0))

    def _checked(self, targets: Targets | None, quantity: str) -> dict[int, float]:
        checked = {}
        for name, value in (targets or {}).items():
            if name not in self._index.joints:
                raise CommandError(unknown_name(f"robot '{self.name}'", "moving joint", name, self.joint_names))
            checked[self._index.joints[name]] = _number(value, f"the {quantity} for joint '{name}'")
        return checked

    def _hold(
        self, positions: dict[int, float], velocities: dict[int, float], efforts: dict[int, float], expires: int = NEVER
    ) -> None:
        with self._simulation.commanding() as control:
            for joint in {*positions, *velocities, *efforts}:
                command = control.commands[joint]
                command.holds_position, command.position = joint in positions, positions.get(joint, 0.0)
                command.holds_velocity, command.velocity = joint in velocities, velocities.get(joint, 0.0)
                command.effort, command.expires = efforts.get(joint, 0.0), expires
