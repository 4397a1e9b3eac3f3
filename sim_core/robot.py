"""A robot as Python sees it."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from sim_core.assembly.index import RobotIndex
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.drives import plan_twist
from sim_core.entity import Entity
from sim_core.errors import CommandError, checked_number, unknown_name
from sim_core.frames import Pose, RobotState
from sim_core.maths.vectors import ZERO
from sim_core.mechanics.mixins import RobotMechanics
from sim_core.model.state import NEVER
from sim_core.pushes import push, step_after
from sim_core.sensors.handle import Sensor
from sim_core.wheels import Wheels

if TYPE_CHECKING:
    from sim_core.simulation import Simulation

Targets = Mapping[str, float]
Terms = dict[str, dict[str, float]]  # by the name of a command's field, then by joint or thruster


class Robot(Entity[data.Robot], RobotMechanics):
    """Commands are held until replaced, and may come from any thread. A joint with no command is free."""

    def __init__(self, simulation: "Simulation", description: data.Robot) -> None:
        super().__init__(simulation, description)
        self.mass = math.fsum(link.inertial.mass for link in description.links)
        self.joint_names = list(self._index.joints)
        self.sensors = {sensor.name: Sensor(simulation, description, sensor) for sensor in description.sensors}

    @property
    def _index(self) -> RobotIndex:
        self._require_present()
        return self._simulation.assembly.robots[self.name]

    @property
    def _now(self) -> RobotState:
        self._require_present()
        return self._simulation.frame().robot(self.description)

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

    @property
    def wheels(self) -> Wheels:
        """The slip, sinkage and force of each wheel or track of the drive."""
        return self._now.wheels

    def link_pose(self, link: str) -> Pose:
        return self._now.link_pose(link)

    def set_joint_state(self, positions: Targets | None = None, velocities: Targets | None = None) -> None:
        """Move joints at once, with no regard to physics."""
        new_positions, new_velocities = self._checked(positions, "position"), self._checked(velocities, "velocity")
        model = self._simulation.assembly.model
        with self._simulation.changing_state("set a joint's state") as state:
            for joint, value in new_positions.items():
                state.positions[model.joints[self._index.joints[joint]].coordinate] = value
            for joint, value in new_velocities.items():
                state.velocities[model.joints[self._index.joints[joint]].freedom] = value

    def command_position(self, positions: Targets) -> None:
        self.command(positions=positions)

    def command_velocity(self, velocities: Targets) -> None:
        self.command(velocities=velocities)

    def command_effort(self, efforts: Targets) -> None:
        self.command(efforts=efforts)

    def command_thrust(self, thrusts: Targets) -> None:
        """Newtons, by thruster."""
        self._hold({"effort": self._checked(thrusts, "thrust", self._index.thrusters, "thruster")})

    def command_voltage(self, voltages: Targets) -> None:
        """For joints with a DC motor. The supply's voltage is the most that they get."""
        self._hold({"voltage": self._checked(voltages, "voltage", self._supplies, "joint with a DC motor")})

    def command_pwm(self, duties: Targets) -> None:
        """Shares of the supply's voltage, from -1 to 1."""
        checked = self._checked(duties, "duty", self._supplies, "joint with a DC motor")
        self._hold({"voltage": {joint: duty * self._supplies[joint] for joint, duty in checked.items()}})

    def command(
        self,
        positions: Targets | None = None,
        velocities: Targets | None = None,
        efforts: Targets | None = None,
        accelerations: Targets | None = None,
    ) -> None:
        """Replace the commands of the joints named. Several terms for one joint add up. An effort may be a thrust."""
        self._hold(
            {
                "position": self._checked(positions, "position"),
                "velocity": self._checked(velocities, "velocity"),
                "effort": self._checked(efforts, "effort", self._index.joints | self._index.thrusters),
                "acceleration": self._checked(accelerations, "acceleration"),
            }
        )

    def command_twist(self, linear: float, angular: float, timeout: float | None = None, lateral: float = 0.0) -> None:
        """Drive at m/s and rad/s. After `timeout` simulated seconds, if given, the wheels brake."""
        if self.description.drive is None:
            raise CommandError(f"robot '{self.name}' has no drive; name its wheels under `drive` in the world file")
        named = (linear, "the linear velocity"), (lateral, "the lateral velocity"), (angular, "the turn rate")
        plan = plan_twist(self.description, *(checked_number(value, meaning) for value, meaning in named))
        terms = {
            "position": self._checked(plan.positions, "position"),
            "velocity": self._checked(plan.velocities, "velocity"),
        }
        self._hold(terms, step_after(self._simulation, timeout, "the timeout"), plan.twist)

    def release(self, joints: Iterable[str] | None = None) -> None:
        """Let joints, by default all, turn freely."""
        self.command_effort(dict.fromkeys(self.joint_names if joints is None else joints, 0.0))

    def apply_wrench(
        self,
        link: str,
        force: ArrayLike = ZERO,
        torque: ArrayLike = ZERO,
        position: ArrayLike = ZERO,
        duration: float | None = None,
    ) -> None:
        """Push in world axes, at a point in the link's frame, until replaced or for some simulated seconds."""
        if link not in self._index.links:
            raise CommandError(unknown_name(f"robot '{self.name}'", "link", link, self._index.links))
        with self._simulation.lock:
            push(self._simulation, self._index.links[link], force, torque, position, duration)

    @property
    def _supplies(self) -> dict[str, float]:
        """Volts, by joint with a DC motor."""
        return {joint.name: joint.motor.voltage for joint in self.description.joints if joint.motor}

    def _checked(
        self, targets: Targets | None, quantity: str, known: Collection[str] | None = None, kind: str = "moving joint"
    ) -> dict[str, float]:
        known, checked = self._index.joints if known is None else known, {}
        for name, value in (targets or {}).items():
            if name not in known:
                raise CommandError(unknown_name(f"robot '{self.name}'", kind, name, known))
            checked[name] = checked_number(value, f"the {quantity} for '{name}'")
        return checked

    def _hold(self, named_terms: Terms, expires: int = NEVER, twist: Sequence[float] = ()) -> None:
        with self._simulation.commanding() as control:  # under its lock, no spawn can renumber the commands
            commands, index = control.commands.array, self._index
            numbers = index.joints | index.thrusters
            terms = {field: {numbers[name]: x for name, x in values.items()} for field, values in named_terms.items()}
            if twist and index.twist is not None:
                terms["velocity"] |= dict(enumerate(twist, index.twist))
            named = list({number for values in terms.values() for number in values})
            commands[named] = 0
            commands["expires"][named] = expires
            for field, values in terms.items():
                if values:
                    commands[field][list(values)] = list(values.values())
                    if field in ("position", "velocity", "voltage"):
                        commands[f"holds_{field}"][list(values)] = True
