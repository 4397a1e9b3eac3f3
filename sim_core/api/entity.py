"""What robots and objects have in common: a pose that can be read and set."""

from dataclasses import replace
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.quaternions import mat2quat, quat2mat

from sim_core.api.frames import Pose
from sim_core.description import data
from sim_core.errors import CommandError, checked_vector
from sim_core.rigid.integration.sleep import wake
from sim_core.rigid.model.model import WORLD

if TYPE_CHECKING:
    from sim_core.api.simulation import Simulation

Description = TypeVar("Description", bound=data.Robot | data.Object)


class Entity(Generic[Description]):
    def __init__(self, simulation: "Simulation", description: Description) -> None:
        self.name, self._simulation = description.name, simulation
        self.description: Description = description
        self.deleted = False

    @property
    def pose(self) -> Pose:
        """Of an object's origin, or a robot's root link."""
        self._require_present()
        return self._simulation.frame().entity(self.description)

    def set_state(
        self,
        position: ArrayLike | None = None,
        quaternion: ArrayLike | None = None,
        linear_velocity: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
    ) -> None:
        """Change that pose at once, with no regard to physics. What is left out stays as it is."""
        self._simulation.require_idle("set an entity's state")
        given = zip((position, quaternion, linear_velocity, angular_velocity), vars(self.pose).items(), strict=True)
        origin, turn, velocity, spin = (
            now if value is None else np.array(checked_vector(value, f"the {name}", len(now)))
            for value, (name, now) in given
        )
        if np.linalg.norm(turn) < 1e-6:
            raise CommandError("the quaternion is zero; give x, y, z and w")
        described: data.Robot | data.Object = self.description
        parts, rotation = self._simulation.assembly, quat2mat(np.roll(turn, 1))
        mount = parts.model.mounts[parts.mount_of(described)]
        if mount.body == WORLD:
            if velocity.any() or spin.any():
                raise CommandError(f"'{self.name}' is fixed to the world, so it can be moved but can have no velocity")
            self._simulation.refix(replace(described, position=tuple(origin.tolist()), rotation=rotation))
            return
        body = parts.model.bodies[mount.body]
        rotation = rotation @ mount.rotation  # which, stored by columns, reads as its inverse
        centre = -rotation @ mount.position
        with self._simulation.changing_state("set an entity's state") as state:
            state.positions.array[body.coordinate :][:7] = [*origin + centre, *np.roll(mat2quat(rotation), -1)]
            state.velocities.array[body.first_dof :][:6] = [*velocity + np.cross(spin, centre), *spin]
            wake(state, body.tree)

    def _require_present(self) -> None:
        if self.deleted:
            raise CommandError(f"'{self.name}' has been deleted")
