"""The mechanics of one robot or object, from a survey of the world."""

from collections.abc import Iterable, Sequence

import numpy as np

from sim_core.api.mechanics.newton_euler import ANGULAR, LINEAR
from sim_core.api.mechanics.survey import Survey, Surveyor
from sim_core.assembly.world import Assembly
from sim_core.description.data import Floats
from sim_core.jit.structs import Table
from sim_core.rigid.dynamics.inertia import ball_stretch
from sim_core.rigid.model.model import NONE


def _cross_matrix(vector: Floats) -> Floats:
    """The matrix that takes b to vector x b. For one vector it is many times quicker than `np.cross`."""
    x, y, z = vector.tolist()
    return np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])


class Mechanism:
    """Its DoFs are a free root's six, then its joints' in the order given."""

    def __init__(self, assembly: Assembly, surveyor: Surveyor, mounts: Sequence[int], joints: Iterable[int]) -> None:
        model, parts = assembly.model, surveyor.parts.array
        self._model, self._gravity = model, np.array(model.gravity)
        self._mounts, self._root = np.array(mounts), int(parts["root"][mounts[0]])
        self._mass = float(parts["mass"][self._mounts].sum())
        floating = self._path(model.bodies[model.mounts[self._root].body].last_dof)[::-1]
        self._floats = bool(floating)
        self._dofs = np.array([*floating, *(model.joints[joint].dof for joint in joints)], dtype=int)
        self._moves = {
            mount: np.isin(self._dofs, self._path(model.bodies[model.mounts[mount].body].last_dof)) for mount in mounts
        }
        size = len(self._dofs)
        above = [np.isin(self._dofs, self._path(dof)) for dof in self._dofs]
        self._hangs_from = np.array(above, dtype=bool).reshape(size, size)  # [i, j]: DoF i is j or below it
        dofs = model.dofs.array[self._dofs]
        passives = model.passives.array[dofs["joint"] + 1]
        self._rotor_inertias, self._coordinates = np.diag(passives["armature"]), passives["coordinate"]
        self._balls = np.flatnonzero(passives["ball_axis"] != NONE)
        self._stiffnesses, self._rest_positions = passives["stiffness"], passives["rest_position"]

    def _path(self, dof: int) -> list[int]:
        """A DoF and those between it and the world."""
        path = []
        while dof != NONE:
            path.append(int(dof))
            dof = self._model.dofs[dof].parent
        return path

    def velocities(self, survey: Survey) -> Floats:
        velocities = survey.frame.velocities[self._dofs]
        if self._floats:
            velocities[:3] = survey.links["velocity"][self._root, LINEAR]
        return velocities

    def mass_matrix(self, survey: Survey) -> Floats:
        """Composite rigid bodies: M_ij is the momentum that DoF i gives its subtree, along the motion of j."""
        momenta = survey.dofs["momentum"][self._dofs].reshape(-1, 6)
        products = momenta @ survey.dofs["motion"][self._dofs].reshape(-1, 6).T * self._hangs_from
        return np.where(self._hangs_from, products, products.T) + self._rotor_inertias

    def bias_forces(self, survey: Survey) -> Floats:
        return survey.dofs["force"][self._dofs]

    def gravity_forces(self, survey: Survey) -> Floats:
        return survey.dofs["momentum"][self._dofs, LINEAR] @ -self._gravity

    def jacobian(self, survey: Survey, mount: int, point: Floats) -> Floats:
        positions = survey.links["position"]
        offset = positions[mount] - positions[self._root] + point @ survey.links["rotation"][mount]
        angular, linear = survey.dofs["motion"][self._dofs].transpose(1, 2, 0) * self._moves[mount]
        return np.concatenate([linear - _cross_matrix(offset) @ angular, angular])

    def kinetic_energy(self, survey: Survey) -> float:
        velocities = self.velocities(survey)
        return 0.5 * float(velocities @ self.mass_matrix(survey) @ velocities)

    def potential_energy(self, survey: Survey) -> float:
        stretch = survey.frame.positions[self._coordinates] - self._rest_positions
        for place in self._balls:
            positions = Table.of(float, survey.frame.positions)
            stretch[place] = ball_stretch(self._model, int(self._dofs[place]), positions)
        return float(
            0.5 * (self._stiffnesses @ stretch**2) - self._mass * (self._gravity @ self.centre_of_mass(survey))
        )

    def centre_of_mass(self, survey: Survey) -> Floats:
        return survey.links["position"][self._root] + self._centre_offset(survey)

    def linear_momentum(self, survey: Survey) -> Floats:
        return self.velocities(survey) @ survey.dofs["momentum"][self._dofs, LINEAR]

    def angular_momentum(self, survey: Survey) -> Floats:
        about_root = self.velocities(survey) @ survey.dofs["momentum"][self._dofs, ANGULAR]
        return about_root - _cross_matrix(self._centre_offset(survey)) @ self.linear_momentum(survey)

    def _centre_offset(self, survey: Survey) -> Floats:
        moment = survey.links["moment"][self._mounts].sum(axis=0)
        return moment / self._mass if self._mass > 0.0 else moment
