"""Puts a whole world together."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from sim_core.assembly.binding import Binding
from sim_core.assembly.bodies import Forest, RobotIndex
from sim_core.assembly.devices import Devices
from sim_core.assembly.elements import Elements
from sim_core.assembly.ground import build_ground
from sim_core.assembly.memory import Bodies, allocate_control, allocate_state, allocate_workspace
from sim_core.assembly.placement import starting_pose
from sim_core.assembly.sensors import Sensors
from sim_core.assembly.start import exclude_overlaps, hold_joints, measure_inverse_masses
from sim_core.assembly.transforms import link_transforms
from sim_core.description import data
from sim_core.jit.stages import address_of
from sim_core.jit.structs import Table
from sim_core.maths.vectors import Vec3
from sim_core.rigid.control.commands import compute_torques, delay_commands
from sim_core.rigid.media import Medium
from sim_core.rigid.model.declared import Stateful
from sim_core.rigid.model.elements import Coupling, Element, ForceElement, Hook
from sim_core.rigid.model.ground import BEKKER, Ground
from sim_core.rigid.model.model import (
    COMPLEMENTARITY,
    CONVEX,
    EXPLICIT_EULER,
    IMPLICIT_EULER,
    PENALTY,
    REVOLUTE,
    RK4,
    SYMPLECTIC_EULER,
    Body,
    DelayLine,
    Dof,
    Imu,
    Joint,
    KinematicBase,
    Loop,
    Model,
    Mount,
    Passive,
    Sensor,
    Tree,
)
from sim_core.rigid.model.shapes import Shape
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import Workspace
from sim_core.rigid.sampling.frozen import FrozenCopies
from sim_core.rigid.sampling.queues import HeldSamples
from sim_core.step import advance
from sim_core.terrain.data import Cell, Change, Ruts, Tile
from sim_core.terrain.view import Terrain

if TYPE_CHECKING:
    from sim_core.grains.packing import Packing
    from sim_core.terrain.medium import SoilMedium
    from sim_core.terrain.spheres import Spheres

Made = TypeVar("Made")
NO_RUTS = Ruts(directory=Table(int, 0), tiles=Table(Tile, 0), cells=Table(Cell, 0), changes=Table(Change, 0))
CONTACT_MODELS = {"convex": CONVEX, "penalty": PENALTY, "complementarity": COMPLEMENTARITY}
INTEGRATORS = {
    "symplectic_euler": SYMPLECTIC_EULER,
    "implicit_euler": IMPLICIT_EULER,
    "explicit_euler": EXPLICIT_EULER,
    "rk4": RK4,
}


@dataclass(frozen=True)
class Assembly:
    world: data.World
    model: Model
    state: State
    control: Control
    work: Workspace
    terrain: Terrain | None
    robots: dict[str, RobotIndex]
    objects: dict[str, int]  # into the mounts
    body_names: list[str]
    shapes: list[Shape]
    sensors: Sensors
    bindings: list[Binding]  # by their elements' numbers
    soil: "SoilMedium | None"
    media: list[Medium]
    copies: "FrozenCopies[Spheres]"

    def mount_of(self, entity: data.Robot | data.Object) -> int:
        return (
            self.robots[entity.name].links[entity.root] if isinstance(entity, data.Robot) else self.objects[entity.name]
        )

    def owner_of(self, robot: data.Robot) -> int:
        """Its number in a ray and in the scenery."""
        return list(self.robots).index(robot.name)

    def stream_of(self, robot: data.Robot, sensor: data.Sensor) -> int:
        """What names a sensor's noise."""
        return int(self.model.sensors[self.robots[robot.name].sensors[sensor.name]].stream)

    @cached_property
    def stateful(self) -> dict[str, Stateful]:
        """Every owner of state, by its tag."""
        model, state = self.model, self.state
        owners = [Bodies(model, state, self.work), Stateful("control", self.control), HeldSamples(model, state)]
        owners += [*self.media, *(owner for binding in self.bindings for owner in binding.stateful)]
        return {owner.tag: owner for owner in owners}

    @cached_property
    def has_substeps(self) -> bool:
        return any(medium.coupling.advance for medium in self.media)

    @property
    def ruts(self) -> Ruts:
        """With no soil, they are empty."""
        return NO_RUTS if self.soil is None else self.soil.state.ruts

    def derived(self, make: Callable[..., Made], *arguments: Hashable) -> Made:
        """`make(self, *arguments)`, which is worked out once."""
        if (key := (make, *arguments)) not in self._derived:
            self._derived[key] = make(self, *arguments)
        return self._derived[key]

    @cached_property
    def _derived(self) -> dict[Hashable, Any]:
        return {}


def _index_robot(robot: data.Robot, forest: Forest) -> RobotIndex:
    """For the robot that was added last."""
    moving = [joint.name for joint in robot.joints if joint.kind != "fixed"]
    joints = {name: number for number, name in enumerate(moving, len(forest.joints) - len(moving))}
    return RobotIndex(
        joints=joints,
        commands=dict(joints),
        links={link.name: number for number, link in enumerate(robot.links, len(forest.mounts) - len(robot.links))},
        coordinates=[int(forest.joints[joint].coordinate) for joint in joints.values()],
        dofs=[int(forest.joints[joint].dof) for joint in joints.values()],
    )


def _build_model(world: data.World, devices: Devices, sensors: Sensors, media: list[Medium]) -> Model:
    forest, penalty, elements = devices.forest, world.penalty, sensors.elements
    builtin = (delay_commands, devices.delay_lines), (compute_torques, any(j.inverse_dynamics for j in forest.joints))
    controllers = elements.controllers + [Hook(function=address_of(stage)) for stage, needed in builtin if needed]
    return Model(
        timestep=world.timestep,
        gravity=world.gravity,
        weight=sum(body.mass for body in forest.bodies) * math.hypot(*world.gravity),
        integrator=INTEGRATORS[world.integrator],
        contact_model=CONTACT_MODELS[world.contact],
        contact_stiffness=penalty.stiffness or 0.0 if world.contact == "penalty" else world.contact_stiffness,
        penalty_exponent=penalty.exponent,
        penalty_damping=-1.0 if penalty.damping_ratio is None else penalty.damping_ratio,
        air_density=world.air_density,
        has_outside_forces=any((media, devices.loops, elements.forces)),
        has_pairs=len({shape.owner for shape in forest.shapes}) > 1 or any(s.self_collision for s in forest.shapes),
        sleeps=world.sleep
        and not any(medium.coupling.advance for medium in media)
        and any(tree.may_sleep for tree in forest.trees),
        bodies=Table.of(Body, forest.bodies),
        dofs=Table.of(Dof, forest.dofs),
        trees=Table.of(Tree, forest.trees),
        joints=Table.of(Joint, forest.joints),
        passives=Table.of(Passive, forest.passives),
        shapes=Table.of(Shape, forest.shapes),
        mounts=Table.of(Mount, forest.mounts),
        exclusions=Table.of(int, devices.exclusions),
        loops=Table.of(Loop, devices.loops),
        delay_lines=Table.of(DelayLine, devices.delay_lines),
        command_count=elements.command_count,
        controllers=Table.of(Hook, controllers),
        forces=Table.of(ForceElement, elements.forces),
        stateful=Table.of(
            Element, [each.element for each in elements.bindings if each.stateful and each.before_commit]
        ),
        media=Table.of(Coupling, [medium.coupling for medium in media]),
        kinematic_bases=Table.of(KinematicBase, devices.kinematic_bases),
        ground=elements.ground,
        sensors=Table.of(Sensor, sensors.all),
        imus=Table.of(Imu, sensors.imus),
    )


def assemble(
    world: data.World,
    ground: Ground | None = None,
    surface: Terrain | None = None,
    *,
    grains: "Packing | None" = None,
    compact: bool = False,
) -> Assembly:
    """A world that is rebuilt gives the ground that it has. One that goes on gives its worn surface too, and is left
    for its grains to be carried over. Otherwise a bed is poured, unless its grains are given.
    """
    material = None if world.terrain is None else world.terrain.grains
    ground = ground or build_ground(world.terrain, math.hypot(*world.gravity))
    ruts, soil = NO_RUTS, None
    if ground.kind >= BEKKER:
        from sim_core.terrain.medium import SoilMedium, allocate_ruts  # a world without soil does not compile it

        scanned = any(sensor.rays for robot in world.robots for sensor in robot.sensors)
        ruts = allocate_ruts(ground, scanned=scanned, compact=compact)
    terrain = None if world.terrain is None else Terrain(ground, ruts, material)
    forest = Forest(on_soil=ground.kind >= BEKKER or material is not None)
    robots: dict[str, RobotIndex] = {}
    seated = []
    for robot in world.robots:
        placed = link_transforms(robot)
        shapes = [(shape, placed[link.name] @ shape.origin) for link in robot.links for shape in link.collisions]
        pose = starting_pose(robot.position, robot.rotation, shapes, surface or terrain, free=not robot.fixed_base)
        seated.append((robot, pose, shapes, forest.add_robot(robot, pose)))
        robots[robot.name] = _index_robot(robot, forest)
    objects = {thing.name: number for number, thing in enumerate(world.objects, len(forest.mounts))}
    for thing in world.objects:
        shapes, free = [(shape, shape.origin) for shape in thing.collisions], thing.inertial is not None
        forest.add_object(thing, starting_pose(thing.position, thing.rotation, shapes, surface or terrain, free=free))

    devices, elements = Devices(forest, world.timestep), Elements(world, ground, len(forest.joints))
    sensors = Sensors(world, len(forest.positions) + len(forest.velocities), elements)
    for robot, pose, shapes, seats in seated:
        index = robots[robot.name]
        devices.add_robot(robot, index, seats)
        elements.add_forces(robot, index)
        if robot.kinematic:
            index.twist = elements.add_commands(3)
            devices.add_kinematic_base(index.links[robot.root], index.twist, pose, shapes, ground)
        elements.add_controllers(robot, index)
        for described in robot.sensors:
            sensors.add(robot, described, index, seats[described.link])
    for thing in world.objects:
        elements.add_forces(thing, RobotIndex({}, {thing.name: objects[thing.name]}, [], []))
    if ground.kind >= BEKKER:
        endless = {int(forest.dofs[j.dof].body) for j in forest.joints if j.upper - j.lower >= math.tau}
        wheels = {body for body in endless if forest.bodies[body].joint_kind == REVOLUTE}
        soil = SoilMedium(ground, ruts, forest.shapes, wheels, elements.add_soil_law())
    bed = None
    if world.terrain is not None and material is not None:
        from sim_core.grains.coupling import GrainBed  # likewise

        bed = GrainBed(material, forest.shapes, len(forest.trees), world.timestep, spills=world.terrain.model != "dem")
    media: list[Medium] = [medium for medium in (soil, bed) if medium]
    lining = {objects[thing.name] for thing in world.objects if thing.lines_pit}
    for shape in forest.shapes if lining else ():
        shape.lines_pit = shape.mount in lining
    model = _build_model(world, devices, sensors, media)
    state = allocate_state(model, forest.positions, forest.velocities, devices.queue_length)
    control, work = allocate_control(model), allocate_workspace(model, state)
    control.wind = Vec3(*world.wind)
    advance(model, state, control, work, 0)  # places everything, and takes the sensors' first samples
    exclude_overlaps(robots, model, state, work)
    for robot in world.robots:
        hold_joints(robot, robots[robot.name], model, state, control)
    if model.contact_model == PENALTY or material is not None:
        measure_inverse_masses(model, work)
    copies = FrozenCopies["Spheres"](model, state, work.rooms)
    if terrain is not None and bed is not None:
        bed.attach(model, state, work, copies)
        terrain.bed = bed
        if surface is None:
            bed.lay(grains)
    return Assembly(
        world,
        model,
        state,
        control,
        work,
        terrain,
        robots,
        objects,
        forest.body_names,
        forest.shapes,
        sensors,
        elements.bindings,
        soil,
        media,
        copies,
    )
