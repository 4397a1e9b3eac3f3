"""An object as Python sees it."""

from numpy.typing import ArrayLike

from sim_core.api.entity import Entity
from sim_core.api.mechanics.mixins import ObjectMechanics
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import CommandError
from sim_core.maths.vectors import ZERO


class Object(Entity[data.Object], ObjectMechanics):
    """An object's origin, now, in the world frame."""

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
        model, state = self._engine.assembly.model, self._engine.assembly.state
        tree = model.bodies[model.mounts[self._engine.assembly.objects[self.name]].body].tree
        return self.description.inertial is not None and bool(state.rests[tree].group)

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
        with self._engine.lock:
            self._require_present()
            self._push(self._engine.assembly.objects[self.name], force, torque, position, duration)
