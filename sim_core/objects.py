"""An object as Python sees it."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.quaternions import mat2quat, quat2mat

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import CommandError, checked_vector
from sim_core.frames import Pose
from sim_core.integration.sleep import wake
from sim_core.maths.vectors import ZERO
from sim_core.mechanics.mixins import ObjectMechanics
from sim_core.pushes import push

if TYPE_CHECKING:
    from sim_core.simulation import Simulation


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

    @property
    def asleep(self) -> bool:
        model, state = self._simulation.assembly.model, self._simulation.assembly.state
        tree = model.bodies[model.mounts[self._simulation.assembly.objects[self.name]].body].tree
        return self.description.inertial is not None and bool(state.rests[tree].group)

    def apply_wrench(
        self,
        force: ArrayLike = ZERO,
        torque: ArrayLike = ZERO,
        position: ArrayLike = ZERO,
        duration: float | None = None,
    ) -> None:
        """Push in world axes, at a point in the object's frame, until replaced or for some simulated seconds."""
        push(self._simulation, self._moving_mount("push"), force, torque, position, duration)

    def set_state(
        self,
        position: ArrayLike | None = None,
        quaternion: ArrayLike | None = None,
        linear_velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
    ) -> None:
        """Move the object at once, with no regard to physics. What is left out stays as it is."""
        given = zip((position, quaternion, linear_velocity, angular_velocity), vars(self.pose).items(), strict=True)
        origin, turn, velocity, spin = (
            now if value is None else np.array(checked_vector(value, f"the {name}", len(now)))
            for value, (name, now) in given
        )
        if np.linalg.norm(turn) < 1e-6:
            raise CommandError("the quaternion is zero; give x, y, z and w")
        model = self._simulation.assembly.model
        mount = model.mounts[self._moving_mount("move")]
        body = model.bodies[mount.body]
        rotation = quat2mat(np.roll(turn, 1)) @ mount.rotation  # which, stored by columns, reads as its inverse
        centre = -rotation @ mount.position
        with self._simulation.changing_state("set an object's state") as state:
            state.positions.array[body.coordinate :][:7] = [*origin + centre, *np.roll(mat2quat(rotation), -1)]
            state.velocities.array[body.first_freedom :][:6] = [*velocity + np.cross(spin, centre), *spin]
            wake(state, body.tree)

    def _moving_mount(self, action: str) -> int:
        if self.description.inertial is None:
            raise CommandError(f"cannot {action} object '{self.name}', which is static; give it a mass")
        return self._simulation.assembly.objects[self.name]
