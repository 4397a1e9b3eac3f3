"""An object as Python sees it, and what robots share with it: a pose that can be read and set, and pushes."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.quaternions import quat2mat

from sim_core.api.direct import changing, commanding, reading
from sim_core.api.direct.ports import HasPorts, directly
from sim_core.api.engine import Engine, taking_turns
from sim_core.api.mechanics import ObjectMechanics
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import CommandError, checked_number, checked_vector
from sim_core.maths.vectors import ZERO
from sim_core.rigid.model.model import WORLD
from sim_core.sensors.frame import Pose

Description = TypeVar("Description", bound=data.Robot | data.Object)


def require_turn(quaternion: Iterable[float], fault: str) -> None:
    """What passes here passes the stage's test too, however that is rounded."""
    if math.hypot(*quaternion) < changing.SHORTEST_TURN * (1.0 + 1e-9):
        raise CommandError(f"{fault}; give x, y, z and w")


def finish_change(handle: HasPorts, *_given: Any) -> None:
    handle._engine.finish_change()


def checked_push(force: ArrayLike, torque: ArrayLike, position: ArrayLike, duration: float | None) -> list[Any]:
    named = (force, "the force"), (torque, "the torque"), (position, "the position")
    vectors = [checked_vector(values, meaning) for values, meaning in named]
    return [*vectors, None if duration is None else checked_number(duration, "the duration")]


class Entity(Generic[Description], HasPorts):
    _engine: Engine

    def __init__(self, engine: Engine, description: Description) -> None:
        self.name, self._engine = description.name, engine
        self.description: Description = description
        self._lock, self._gone = engine.lock, ""

    @property
    @directly(reading.pose, "read", reading.WHOLE_POSE)
    def pose(self) -> Pose:
        """Of an object's origin, or a robot's root link."""
        return self._engine.frame().entity(self.description)

    @property
    def payload(self) -> float:
        """The mass [kg] of `bekker` or `rft` soil that it carries in its buckets, drums and skips."""
        parts = self._engine.assembly
        return parts.payloads.mass_of(list(parts.builder.owners).index(self.name) + 1) if parts.payloads else 0.0

    @directly(changing.set_pose, "change", finish=finish_change)
    def set_state(
        self,
        position: ArrayLike | None = None,
        quaternion: ArrayLike | None = None,
        linear_velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
    ) -> None:
        """Change that pose at once, with no regard to physics. What is left out stays as it is."""
        self._engine.require_idle("set an entity's state")
        arguments = zip((position, quaternion, linear_velocity, angular_velocity), vars(self.pose).items(), strict=True)
        given = [
            value if value is None else checked_vector(value, f"the {name}", len(now))
            for value, (name, now) in arguments
        ]
        origin, turn, velocity, spin = (
            now.tolist() if value is None else value for value, now in zip(given, vars(self.pose).values(), strict=True)
        )
        require_turn(turn, "the quaternion is zero")
        described: data.Robot | data.Object = self.description
        parts = self._engine.assembly
        if parts.model.mounts[parts.mount_of(described)].body != WORLD:
            return self._call(changing.set_pose, *given)  # type: ignore[no-any-return]
        if any(velocity) or any(spin):
            raise CommandError(f"'{self.name}' is fixed to the world, so it can be moved but can have no velocity")
        self._engine.move_fixed(replace(described, position=tuple(origin), rotation=quat2mat(np.roll(turn, 1))))


@taking_turns
class Object(Entity[data.Object], ObjectMechanics):
    """An object's origin, now, in the world frame."""

    @property
    @directly(reading.pose, "read", reading.POSITION)
    def position(self) -> Floats:
        return self.pose.position

    @property
    @directly(reading.pose, "read", reading.QUATERNION)
    def quaternion(self) -> Floats:
        return self.pose.quaternion

    @property
    @directly(reading.pose, "read", reading.LINEAR_VELOCITY)
    def linear_velocity(self) -> Floats:
        return self.pose.linear_velocity

    @property
    @directly(reading.pose, "read", reading.ANGULAR_VELOCITY)
    def angular_velocity(self) -> Floats:
        return self.pose.angular_velocity

    @property
    def asleep(self) -> bool:
        model, state = self._engine.assembly.model, self._engine.assembly.state
        tree = model.bodies[model.mounts[self._engine.assembly.objects[self.name]].body].tree
        return self.description.inertial is not None and bool(state.rests[tree].group)

    @directly(commanding.push_object, "command")
    def apply_wrench(
        self,
        force: ArrayLike = ZERO,
        torque: ArrayLike = ZERO,
        position: ArrayLike = ZERO,
        duration: float | None = None,
    ) -> None:
        """Push in world axes, at a point in the object's frame, until replaced or for some simulated seconds."""
        if self.description.inertial is None:
            raise CommandError(f"cannot push object '{self.name}', which is static; give it a mass")
        self._call(commanding.push_object, *checked_push(force, torque, position, duration))
