"""The terms of the equations of motion, energy, momentum and reaction forces, worked out on demand."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim_core.api.engine import Engine
from sim_core.assembly.memory import allocate_kinematics, allocate_loads
from sim_core.assembly.sensors import Party, holders_of, link_inertia, parties_of
from sim_core.assembly.world import Assembly
from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.description.geometry import spatial
from sim_core.description.geometry.transforms import cross_matrix
from sim_core.errors import unknown_name
from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage, stage_of
from sim_core.jit.structs import Struct, Table
from sim_core.maths.spatial import Inertia, Spatial, at_point, cross_force, point_inertia, power
from sim_core.maths.vectors import Mat3, Vec3, cross, dot
from sim_core.rigid.dynamics.inertia import ball_stretch, body_loads, turned_tensor
from sim_core.rigid.dynamics.kinematics import displace_all, dof_chain, forward_kinematics, mount_pose
from sim_core.rigid.model.model import EXPLICIT_EULER, NONE, RK4, LinkInertia, Model
from sim_core.rigid.model.shapes import GROUND
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Kinematics, Load
from sim_core.sensors.frame import Frame, RobotMotion

# Newton-Euler link by link. A step merges the links that fixed joints hold together, and these kernels do not.
#
# Spatial quantities are in world axes, about the origin of the root link of the robot or object that they belong to.
# A free root's six DoFs are the velocities of that same point, and not of its centre of mass as in a step.

ANGULAR: Final = 0  # the halves of a spatial vector, as numpy sees it
LINEAR: Final = 1


class LinkTerms(Struct):
    position: Vec3  # m, in the world frame
    rotation: Mat3
    moment: Vec3  # kg m, its mass times the offset of its centre from the root link
    velocity: Spatial  # rad/s, m/s
    force: Spatial  # N m, N; all but gravity that must act on it for it to move as it does


class DofTerms(Struct):
    motion: Spatial  # at unit velocity
    momentum: Spatial  # of all that it carries, at unit velocity
    force: float  # N m or N, that it must supply


@inline
def _moved(motion: Spatial, offset: Vec3) -> Spatial:
    return Spatial(motion.angular, at_point(motion, offset))


@stage
def rewind(model: Model, state: State, positions: Table[float], velocities: Table[float]) -> None:
    """The positions and velocities that the last step began with, which are those that its forces acted on."""
    lag = 1.0 if model.integrator == EXPLICIT_EULER else (0.5 if model.integrator == RK4 else 0.0)
    for index in range(len(velocities)):  # for now, the velocities that the positions moved by
        velocities[index] = state.velocities[index] - lag * model.timestep * state.accelerations[index]
    displace_all(model, state.positions, velocities, -model.timestep, positions)
    for index in range(len(velocities)):
        velocities[index] = state.velocities[index] - model.timestep * state.accelerations[index]
        velocities[index] += state.leads[index].last


@stage_of("mechanics")
def newton_euler(
    model: Model,
    parts: Table[LinkInertia],
    positions: Table[float],
    velocities: Table[float],
    accelerations: Table[float],
    kinematics: Kinematics,
    loads: Table[Load],
    links: Table[LinkTerms],
    dofs: Table[DofTerms],
) -> None:
    """Fill the last two tables, which start at zero. Each part names its root link. The motion is in a step's terms."""
    forward_kinematics(model, positions, velocities, kinematics)
    body_loads(model, kinematics, loads)
    for index in range(len(links)):
        links[index].position, links[index].rotation = mount_pose(model.mounts[index], kinematics)
    for index in range(len(links)):
        part, link, body = parts[index], links[index], model.mounts[index].body
        origin = links[part.link].position
        offset = origin - kinematics.bodies[body].reference
        point = point_inertia(part.mass, link.position - origin + link.rotation @ part.centre)
        inertia = Inertia(point.mass, point.moment, point.tensor + turned_tensor(part.inertia, link.rotation))

        acceleration, dof = loads[body].bias_acceleration, model.bodies[body].last_dof
        while dof != NONE:
            acceleration += kinematics.motions[dof] * accelerations[dof]
            dof = model.dofs[dof].parent
        velocity = _moved(kinematics.bodies[body].velocity, offset)
        link.moment, link.velocity = inertia.moment, velocity
        link.force = inertia @ _moved(acceleration, offset) + cross_force(velocity, inertia @ velocity)

        # If a spinning root's origin is not to accelerate, its centre of mass must, and all else along with it.
        spin = kinematics.bodies[model.mounts[part.link].body].velocity.angular
        centripetal = cross(cross(spin, offset), spin)
        dof = model.bodies[body].last_dof
        while dof != NONE:
            terms, motion = dofs[dof], kinematics.motions[dof]
            terms.motion = motion if model.dofs[dof].joint == NONE else _moved(motion, offset)
            momentum = inertia @ terms.motion
            terms.momentum += momentum
            terms.force += power(terms.motion, link.force) + dot(momentum.linear, centripetal)
            dof = model.dofs[dof].parent


_OUTER_TO_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)  # the Levi-Civita symbol


class Wrench(NamedTuple):
    force: Floats  # N
    torque: Floats  # N m


@dataclass(frozen=True, eq=False)
class ContactPoint:
    """A point of rigid contact, in the world frame."""

    position: Floats  # m
    normal: Floats  # from the other party towards this one
    force: Floats  # N, on this one, friction included
    other: str  # a robot's or object's name, or "terrain"
    other_link: str | None  # if that is a robot


def _parties(assembly: Assembly) -> list[Party]:
    return [*parties_of(assembly.world), ("terrain", None)]


def _resultant(wrenches: Floats, offsets: Floats, weights: Floats) -> Floats:
    """The weighted sum of spatial forces, each given about its own offset from the point wanted."""
    total = (weights @ wrenches.reshape(-1, 6)).reshape(2, 3)
    total[ANGULAR] += ((offsets.T * weights) @ wrenches[:, LINEAR]).ravel() @ _OUTER_TO_CROSS
    return total


class Reactions:
    """The forces of the last step, with the links where that step found them."""

    def __init__(self, assembly: Assembly, links: Table[LinkTerms]) -> None:
        state, timestep = assembly.state, float(assembly.model.timestep)
        self._links, self._owners = links.array, assembly.derived(_parties)
        self._soil, self._others = state.soil_wrenches.array.copy(), state.other_wrenches.array.copy()
        contacts = state.contacts.items.array[: state.contacts.count]
        impulses = np.empty((len(contacts), 2, 3))
        impulses[:, ANGULAR] = contacts["torque_impulse"]
        impulses[:, LINEAR] = contacts["normal"] * contacts["normal_impulse"][:, None] + contacts["friction_impulse"]
        acting = impulses.any(axis=(1, 2))  # friction lags, so it can act for a step after the normal force has ended
        self._on_first = impulses[acting] / timestep
        self._points, self._normals = contacts["point"][acting], contacts["normal"][acting]
        mounts, second = assembly.model.shapes.array["mount"], contacts["second"][acting]
        self._first = mounts[contacts["first"][acting]]
        self._second = np.where(second == GROUND, len(links), mounts[second])

    def contacts(self, mount: int) -> list[ContactPoint]:
        points = []
        for sign, own, other in ((1.0, self._first, self._second), (-1.0, self._second, self._first)):
            for index in np.flatnonzero(own == mount):
                normal, force = sign * self._normals[index], sign * self._on_first[index, LINEAR]
                points.append(ContactPoint(self._points[index].copy(), normal, force, *self._owners[other[index]]))
        return points

    def contact_force(self, mount: int) -> Wrench:
        """In world axes, about the mount's origin."""
        torque, force = self._from_contacts(self._chosen([mount]), self._links["position"][mount]) + self._soil[mount]
        return Wrench(force, torque)

    def joint_wrench(self, root: int, subtree: list[int]) -> Wrench:
        """What a subtree needed, less all else that acted on it; in the frame of its first link."""
        chosen, positions = self._chosen(subtree), self._links["position"]
        origin = positions[subtree[0]]
        needed = _resultant(self._links["force"], (positions[root] - origin)[None, :], chosen[:-1])
        applied = _resultant(self._soil + self._others, positions - origin, chosen[:-1])
        torque, force = (needed - applied - self._from_contacts(chosen, origin)) @ self._links["rotation"][subtree[0]].T
        return Wrench(force, torque)

    def _chosen(self, mounts: list[int]) -> Floats:
        """One for each of the mounts given, and zero for the others and for the terrain, which comes last."""
        chosen = np.zeros(len(self._links) + 1)
        chosen[mounts] = 1.0
        return chosen

    def _from_contacts(self, chosen: Floats, origin: Floats) -> Floats:
        return _resultant(self._on_first, self._points - origin, chosen[self._first] - chosen[self._second])


class Terms(NamedTuple):
    """The world at one frame, with no DoF accelerating."""

    frame: Frame
    links: NDArray[Any]  # of LinkTerms, for each mount
    dofs: NDArray[Any]  # of DofTerms


class _NewtonEuler:
    """Runs the kernels once for each frame that is asked about, in scratch of its own, so a runner may be stepping."""

    def __init__(self, assembly: Assembly, mass_scale: float) -> None:
        self._assembly, model = assembly, assembly.model
        self._positions = Table(float, len(assembly.state.positions))
        self._velocities, self._steady = Table(float, len(model.dofs)), Table(float, len(model.dofs))
        self._kinematics, self._loads = allocate_kinematics(model), allocate_loads(model)
        parts = [
            link_inertia(assembly.mount_of(entity), holder.inertial, 1.0 if holder is entity else mass_scale)
            for entity, holder in holders_of(assembly.world)
        ]
        self.parts = Table.of(LinkInertia, parts)
        self._present: Terms | None = None
        self._last_step: tuple[Frame, Reactions] | None = None

    def present(self, frame: Frame) -> Terms:
        if self._present is None or self._present.frame is not frame:
            self._positions.array[:] = frame.positions
            self._velocities.array[:] = frame.velocities
            links, dofs = self._newton_euler(self._steady)
            self._present = Terms(frame, links.array, dofs.array)
        return self._present

    def last_step(self, frame: Frame, motion: dict[str, Table[Any]] | None) -> Reactions:
        """The frame must be that of the simulation's state, which nothing may be stepping.

        `motion` has the positions and velocities that the step left, if the state has others by now.
        """
        if self._last_step is None or self._last_step[0] is not frame:
            state = self._assembly.state
            parts = {name: part for name, part in vars(state).items() if name in State.__annotations__}
            left = State(**parts | motion) if motion else state
            rewind(self._assembly.model, left, self._positions, self._velocities)
            links, _ = self._newton_euler(state.accelerations)
            if state.step == 0:
                links.array["force"] = 0.0
            self._last_step = frame, Reactions(self._assembly, links)
        return self._last_step[1]

    def _newton_euler(self, accelerations: Table[float]) -> tuple[Table[LinkTerms], Table[DofTerms]]:
        model = self._assembly.model
        links, dofs = Table(LinkTerms, len(model.mounts)), Table(DofTerms, len(model.dofs))
        motion = self._positions, self._velocities, accelerations
        newton_euler(model, self.parts, *motion, self._kinematics, self._loads, links, dofs)
        return links, dofs


class _Mechanism:
    """One robot or object. Its DoFs are a free root's six, then its joints'."""

    def __init__(self, assembly: Assembly, entity: data.Robot | data.Object, parts: Table[LinkInertia]) -> None:
        model, index = assembly.model, assembly.robots.get(entity.name)
        self._model, self.root = model, assembly.mount_of(entity)
        self._mounts = np.array(list(index.links.values()) if index else [self.root])
        self._mass, self.gravity = float(parts.array["mass"][self._mounts].sum()), np.array(model.gravity)
        chains = {mount: dof_chain(model, model.bodies[model.mounts[mount].body].last_dof) for mount in self._mounts}
        self._floats = bool(chains[self.root])
        self.dofs = np.array([*chains[self.root][::-1], *(index.dofs if index else ())], dtype=int)
        self._moves = {mount: np.isin(self.dofs, chain) for mount, chain in chains.items()}
        size = len(self.dofs)
        above = [np.isin(self.dofs, dof_chain(model, dof)) for dof in self.dofs]
        self._hangs_from = np.array(above, dtype=bool).reshape(size, size)  # [i, j]: DoF i is j or below it
        dofs = model.dofs.array[self.dofs]
        passives = model.passives.array[dofs["joint"] + 1]
        self._rotor_inertias, self._coordinates = np.diag(passives["armature"]), passives["coordinate"]
        self._balls = np.flatnonzero(passives["ball_axis"] != NONE)
        self._stiffnesses, self._rest_positions = passives["stiffness"], passives["rest_position"]

    def velocities(self, terms: Terms) -> Floats:
        velocities = terms.frame.velocities[self.dofs]
        if self._floats:
            velocities[:3] = terms.links["velocity"][self.root, LINEAR]
        return velocities

    def mass_matrix(self, terms: Terms) -> Floats:
        """Composite rigid bodies: M_ij is the momentum that DoF i gives its subtree, along the motion of j."""
        momenta = terms.dofs["momentum"][self.dofs].reshape(-1, 6)
        products = momenta @ terms.dofs["motion"][self.dofs].reshape(-1, 6).T * self._hangs_from
        return np.where(self._hangs_from, products, products.T) + self._rotor_inertias

    def jacobian(self, terms: Terms, mount: int, point: Floats) -> Floats:
        positions = terms.links["position"]
        offset = positions[mount] - positions[self.root] + point @ terms.links["rotation"][mount]
        angular, linear = terms.dofs["motion"][self.dofs].transpose(1, 2, 0) * self._moves[mount]
        return np.concatenate([linear - cross_matrix(offset) @ angular, angular])

    def kinetic_energy(self, terms: Terms) -> float:
        velocities = self.velocities(terms)
        return 0.5 * float(velocities @ self.mass_matrix(terms) @ velocities)

    def potential_energy(self, terms: Terms) -> float:
        stretch = terms.frame.positions[self._coordinates] - self._rest_positions
        for place in self._balls:
            positions = Table.of(float, terms.frame.positions)
            stretch[place] = ball_stretch(self._model, int(self.dofs[place]), positions)
        of_gravity = -self._mass * (self.gravity @ self.centre_of_mass(terms))
        return float(0.5 * (self._stiffnesses @ stretch**2) + of_gravity)

    def centre_of_mass(self, terms: Terms) -> Floats:
        return terms.links["position"][self.root] + self.centre_offset(terms)

    def momentum(self, terms: Terms, half: int) -> Floats:
        """About the root."""
        return self.velocities(terms) @ terms.dofs["momentum"][self.dofs, half]

    def centre_offset(self, terms: Terms) -> Floats:
        moment = terms.links["moment"][self._mounts].sum(axis=0)
        return moment / self._mass if self._mass > 0.0 else moment


def _vector(values: ArrayLike, length: int, meaning: str) -> Floats:
    vector = np.asarray(values, dtype=np.float64)
    if vector.shape != (length,) or not np.isfinite(vector).all():
        raise ValueError(f"give {length} finite numbers for {meaning}, not {values!r}")
    return vector


class _Mechanics:
    """Vectors are in the world frame."""

    _engine: Engine
    description: Any

    @property
    def _mechanism(self) -> _Mechanism:
        if self.description not in (known := self._engine.tuning.derived):
            known[self.description] = _Mechanism(self._engine.assembly, self.description, self._newton_euler.parts)
        return known[self.description]

    @property
    def _newton_euler(self) -> _NewtonEuler:
        if _NewtonEuler not in (known := self._engine.tuning.derived):
            known[_NewtonEuler] = _NewtonEuler(self._engine.assembly, self._engine.tuning.scales.mass)
        return known[_NewtonEuler]

    def _terms(self) -> Terms:
        return self._newton_euler.present(self._engine.frame())

    def _reactions(self) -> Reactions:
        self._engine.require_idle("read contact forces or joint wrenches")
        return self._newton_euler.last_step(self._engine.frame(), self._engine.stepped_motion)

    @property
    def kinetic_energy(self) -> float:
        return self._mechanism.kinetic_energy(self._terms())

    @property
    def potential_energy(self) -> float:
        """Of gravity, from zero at the world's origin, and of joint springs."""
        return self._mechanism.potential_energy(self._terms())

    @property
    def energy(self) -> float:
        terms = self._terms()
        return self._mechanism.kinetic_energy(terms) + self._mechanism.potential_energy(terms)

    @property
    def linear_momentum(self) -> Floats:
        return self._mechanism.momentum(self._terms(), LINEAR)

    @property
    def angular_momentum(self) -> Floats:
        """About the centre of mass."""
        mechanism, terms = self._mechanism, self._terms()
        carried = cross_matrix(mechanism.centre_offset(terms)) @ mechanism.momentum(terms, LINEAR)
        return mechanism.momentum(terms, ANGULAR) - carried

    @property
    def centre_of_mass(self) -> Floats:
        return self._mechanism.centre_of_mass(self._terms())


class ObjectMechanics(_Mechanics):
    def contact_force(self) -> Wrench:
        """Of rigid contacts and soil over the last step, in world axes about the object's origin."""
        return self._reactions().contact_force(self._mechanism.root)

    def contacts(self) -> list[ContactPoint]:
        """The points of rigid contact that bore a force in the last step."""
        return self._reactions().contacts(self._mechanism.root)


class RobotMechanics(_Mechanics, RobotMotion):
    """A floating base's DoFs come first: its root link's linear, then angular velocity. The joints follow."""

    @property
    def generalized_velocities(self) -> Floats:
        return self._mechanism.velocities(self._terms())

    def mass_matrix(self) -> Floats:
        """With each DC motor's rotor inertia, as its joint feels it."""
        return self._mechanism.mass_matrix(self._terms())

    def bias_forces(self) -> Floats:
        """What the DoFs must supply against gravity and Coriolis and centrifugal forces, not to accelerate."""
        return self._terms().dofs["force"][self._mechanism.dofs]

    def gravity_forces(self) -> Floats:
        """What the DoFs must supply to hold the robot still."""
        return self._terms().dofs["momentum"][self._mechanism.dofs, LINEAR] @ -self._mechanism.gravity

    def inverse_dynamics(self, accelerations: ArrayLike) -> Floats:
        """What the DoFs must supply for the generalized velocities to change at these rates."""
        terms = self._terms()
        bias = terms.dofs["force"][self._mechanism.dofs]
        rates = _vector(accelerations, len(bias), f"the accelerations of the DoFs of robot '{self.name}'")
        return self._mechanism.mass_matrix(terms) @ rates + bias

    def jacobian(self, link: str, point: ArrayLike = (0.0, 0.0, 0.0)) -> Floats:
        """Takes the generalized velocities to the linear, then angular velocity of a point in a link's frame."""
        return self._mechanism.jacobian(self._terms(), self._mount(link), _vector(point, 3, "the point"))

    def contact_force(self, link: str) -> Wrench:
        """Of rigid contacts and soil over the last step, in world axes about the link's origin."""
        return self._reactions().contact_force(self._mount(link))

    def contacts(self, link: str) -> list[ContactPoint]:
        """The points of rigid contact that bore a force in the last step."""
        return self._reactions().contacts(self._mount(link))

    def joint_wrench(self, joint: str) -> Wrench:
        """Of the parent on the child over the last step, in the child's frame. The joint may be a fixed one."""
        if joint not in (joints := self._tree.joints):
            raise KeyError(unknown_name(f"robot '{self.name}'", "joint", joint, joints))
        links = self._index.links
        beyond = [links[link.name] for link in self._tree.subtree(joints[joint].child)]
        return self._reactions().joint_wrench(links[self.description.root], beyond)

    @cached_property
    def _tree(self) -> spatial.Tree:
        return spatial.Tree(self.description.root, self.description.links, self.description.joints)
