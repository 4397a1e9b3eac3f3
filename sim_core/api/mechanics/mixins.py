"""The members that robots and objects inherit."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from sim_core.api.engine import Engine
from sim_core.api.mechanics.mechanism import Mechanism
from sim_core.api.mechanics.reactions import ContactPoint, Reactions, Wrench
from sim_core.api.mechanics.survey import Survey, Surveyor, surveyor_of
from sim_core.assembly.transforms import joints_by_parent
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import unknown_name
from sim_core.sensors.frame import RobotMotion


def _vector(values: ArrayLike, length: int, meaning: str) -> Floats:
    vector = np.asarray(values, dtype=np.float64)
    if vector.shape != (length,) or not np.isfinite(vector).all():
        raise ValueError(f"give {length} finite numbers for {meaning}, not {values!r}")
    return vector


class _Mechanics(ABC):
    """Vectors are in the world frame."""

    name: str
    _engine: Engine
    _built: tuple[Surveyor, Mechanism] | None = None

    @abstractmethod
    def _build_mechanism(self) -> Mechanism: ...

    @property
    def _mechanism(self) -> Mechanism:
        if self._built is None or self._built[0] is not self._surveyor:
            self._built = self._surveyor, self._build_mechanism()
        return self._built[1]

    @property
    def _surveyor(self) -> Surveyor:
        return surveyor_of(self._engine)

    def _survey(self) -> Survey:
        return self._surveyor.present(self._engine.frame())

    def _reactions(self) -> Reactions:
        self._engine.require_idle("read contact forces or joint wrenches")
        return self._surveyor.last_step(self._engine.frame())

    @property
    def kinetic_energy(self) -> float:
        return self._mechanism.kinetic_energy(self._survey())

    @property
    def potential_energy(self) -> float:
        """Of gravity, from zero at the world's origin, and of joint springs."""
        return self._mechanism.potential_energy(self._survey())

    @property
    def energy(self) -> float:
        survey = self._survey()
        return self._mechanism.kinetic_energy(survey) + self._mechanism.potential_energy(survey)

    @property
    def linear_momentum(self) -> Floats:
        return self._mechanism.linear_momentum(self._survey())

    @property
    def angular_momentum(self) -> Floats:
        """About the centre of mass."""
        return self._mechanism.angular_momentum(self._survey())

    @property
    def centre_of_mass(self) -> Floats:
        return self._mechanism.centre_of_mass(self._survey())


class ObjectMechanics(_Mechanics):
    def _build_mechanism(self) -> Mechanism:
        assembly = self._engine.assembly
        return Mechanism(assembly, self._surveyor, [assembly.objects[self.name]], [])

    def contact_force(self) -> Wrench:
        """Of rigid contacts and soil over the last step, in world axes about the object's origin."""
        return self._reactions().contact_force(self._engine.assembly.objects[self.name])

    def contacts(self) -> list[ContactPoint]:
        """The points of rigid contact that bore a force in the last step."""
        return self._reactions().contacts(self._engine.assembly.objects[self.name])


class RobotMechanics(_Mechanics, RobotMotion):
    """A floating base's DoFs come first: its root link's linear, then angular velocity. The joints follow."""

    description: data.Robot

    def _build_mechanism(self) -> Mechanism:
        mounts = list(self._index.links.values())
        return Mechanism(self._engine.assembly, self._surveyor, mounts, self._index.joints.values())

    @property
    def generalized_velocities(self) -> Floats:
        return self._mechanism.velocities(self._survey())

    def mass_matrix(self) -> Floats:
        """With each DC motor's rotor inertia, as its joint feels it."""
        return self._mechanism.mass_matrix(self._survey())

    def bias_forces(self) -> Floats:
        """What the DoFs must supply against gravity and Coriolis and centrifugal forces, not to accelerate."""
        return self._mechanism.bias_forces(self._survey())

    def gravity_forces(self) -> Floats:
        """What the DoFs must supply to hold the robot still."""
        return self._mechanism.gravity_forces(self._survey())

    def inverse_dynamics(self, accelerations: ArrayLike) -> Floats:
        """What the DoFs must supply for the generalized velocities to change at these rates."""
        survey = self._survey()
        bias = self._mechanism.bias_forces(survey)
        rates = _vector(accelerations, len(bias), f"the accelerations of the DoFs of robot '{self.name}'")
        return self._mechanism.mass_matrix(survey) @ rates + bias

    def jacobian(self, link: str, point: ArrayLike = (0.0, 0.0, 0.0)) -> Floats:
        """Takes the generalized velocities to the linear, then angular velocity of a point in a link's frame."""
        return self._mechanism.jacobian(self._survey(), self._mount(link), _vector(point, 3, "the point"))

    def contact_force(self, link: str) -> Wrench:
        """Of rigid contacts and soil over the last step, in world axes about the link's origin."""
        return self._reactions().contact_force(self._mount(link))

    def contacts(self, link: str) -> list[ContactPoint]:
        """The points of rigid contact that bore a force in the last step."""
        return self._reactions().contacts(self._mount(link))

    def joint_wrench(self, joint: str) -> Wrench:
        """Of the parent on the child over the last step, in the child's frame. The joint may be a fixed one."""
        if joint not in self._subtrees:
            raise KeyError(unknown_name(f"robot '{self.name}'", "joint", joint, self._subtrees))
        links = self._index.links
        return self._reactions().joint_wrench(
            links[self.description.root], [links[link] for link in self._subtrees[joint]]
        )

    @cached_property
    def _subtrees(self) -> dict[str, list[str]]:
        """The links beyond each joint, its child's first."""
        children, subtrees = joints_by_parent(self.description), {}
        for joint in self.description.joints:
            links = [joint.child]
            for link in links:
                links += [below.child for below in children[link]]
            subtrees[joint.name] = links
        return subtrees
