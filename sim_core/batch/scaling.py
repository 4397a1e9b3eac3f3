"""Starts a batch's worlds again with other parameters. Where it can, it writes them into the model that is there,
which takes a small part of the time of building another."""

import math
from dataclasses import replace

import numpy as np

from sim_core.api.simulation import Simulation
from sim_core.assembly.ground import build_soils
from sim_core.assembly.materials import build_material
from sim_core.assembly.scales import NOMINAL, Scales
from sim_core.batch.batch import Batch
from sim_core.description import data
from sim_core.description.data import Fault
from sim_core.maths.vectors import Vec3

FRICTIONS = "friction", "kinetic_friction", "cross_friction"


def with_delay(world: data.World, delay: float) -> data.World:
    """With every joint's commands later by that much, in whole steps."""
    delay = round(delay / world.timestep) * world.timestep

    def later(joint: data.Joint) -> data.Joint:
        return joint if joint.kind == "fixed" else replace(joint, delay=joint.delay + delay)

    return replace(world, robots=tuple(replace(r, joints=tuple(map(later, r.joints))) for r in world.robots))


def _weighed(world: data.World, scales: Scales) -> data.World:
    def heavier(link: data.Link) -> data.Link:
        part = link.inertial
        return replace(link, inertial=data.Inertial(scales.mass * part.mass, part.centre, scales.mass * part.tensor))

    x, y, z = (scales.gravity * part for part in world.gravity)
    robots = tuple(replace(robot, links=tuple(map(heavier, robot.links))) for robot in world.robots)
    return replace(world, gravity=(x, y, z), robots=robots)


def _scaled_soil(soil: data.Soil, scales: Scales) -> data.Soil:
    return replace(
        soil,
        kc=scales.soil_stiffness * soil.kc,
        kphi=scales.soil_stiffness * soil.kphi,
        friction_angle=math.atan(scales.soil_friction * math.tan(soil.friction_angle)),
        cohesion=scales.soil_cohesion * soil.cohesion,
        shear_modulus=scales.soil_shear_modulus * soil.shear_modulus,
    )


def _needs_building(world: data.World) -> bool:
    """Sensors take their seed, and some their masses, as they are built. So do penalty springs and beds of grains."""
    grains = world.terrain is not None and world.terrain.grains is not None
    return grains or world.contact == "penalty" or any(robot.sensors for robot in world.robots)


class _Nominal:
    """What one assembly held before it was scaled."""

    def __init__(self, simulation: Simulation) -> None:
        self.parts = parts = simulation.assembly
        model = parts.model
        self.bodies, self.joints = model.bodies.array.copy(), model.joints.array.copy()
        self.passives, self.channels = model.passives.array.copy(), model.channels.array.copy()
        mounts = [mount for index in parts.robots.values() for mount in index.links.values()]
        self.of_robots = np.unique(model.mounts.array["body"][mounts])
        materials = {id(shape.material): shape.material for shape in parts.shapes}.values()
        self.frictions = [(material, name, getattr(material, name)) for material in materials for name in FRICTIONS]
        self.masses = {name: robot.mass for name, robot in simulation.robots.items()}


class Scaler:
    """The batch's worlds must be `with_delay(world, longest_delay)`, which gives their commands room to wait."""

    def __init__(self, batch: Batch, longest_delay: float = 0.0) -> None:
        self._batch, self._longest_delay = batch, longest_delay
        self._described = [simulation.world for simulation in batch.worlds]
        self._nominals: dict[int, _Nominal] = {}
        self._in_place: dict[int, Scales] = {}  # of each world that has ever been scaled so
        self._built = {index for index, world in enumerate(self._described) if _needs_building(world)}  # each time

    def reset(self, index: int, scales: Scales, seed: int, world: data.World | None = None) -> None:
        """The seed is that of its sensors' noise. A world, if given, takes the place of the one that it had."""
        if not 0.0 <= scales.delay <= self._longest_delay:
            raise ValueError(f"the delay is {scales.delay} s; give from 0 to {self._longest_delay}")
        if world is not None:
            self._described[index] = with_delay(world, self._longest_delay)
            self._built.add(index)
        if index in self._built:
            self._batch.reset([index], [replace(_weighed(self._described[index], scales), seed=seed)])
            scales = replace(scales, mass=1.0, gravity=1.0)
        else:
            self._batch.reset([index])
        if scales != NOMINAL or self._longest_delay or index in self._in_place:
            self._in_place[index] = scales
            self._scale(index)

    def keep(self, index: int) -> None:
        """Call it after what may have built a world's model again, as moving a static object does."""
        if index in self._in_place and self._nominals[index].parts is not self._batch.worlds[index].assembly:
            self._scale(index)

    def _scale(self, index: int) -> None:
        simulation, scales = self._batch.worlds[index], self._in_place[index]
        if index not in self._nominals or self._nominals[index].parts is not simulation.assembly:
            self._nominals[index] = _Nominal(simulation)
        nominal, world, model = self._nominals[index], simulation.world, simulation.assembly.model
        with simulation.changing_state("scale the world"):
            bodies = model.bodies.array
            for name in ("mass", "inertia"):
                bodies[name][nominal.of_robots] = scales.mass * nominal.bodies[name][nominal.of_robots]
            for name, robot in simulation.robots.items():
                robot.mass = scales.mass * nominal.masses[name]
            model.gravity = Vec3(*(scales.gravity * part for part in world.gravity))
            model.weight = sum(bodies["mass"].tolist()) * math.hypot(*model.gravity)
            model.joints.array["friction"] = scales.joint_friction * nominal.joints["friction"]
            model.passives.array["damping"] = scales.damping * nominal.passives["damping"]
            spare = round(self._longest_delay / world.timestep) - round(scales.delay / world.timestep)
            model.channels.array["delay"] = nominal.channels["delay"] - spare
            for material, name, friction in nominal.frictions:
                setattr(material, name, scales.friction * friction)
            if world.terrain is not None:
                _scale_ground(simulation, world.terrain, scales)
            if scales.motor_strength != 1.0:
                _scale_motors(simulation, scales.motor_strength)
            simulation.scales = scales


def _scale_ground(simulation: Simulation, terrain: data.Terrain, scales: Scales) -> None:
    model = simulation.assembly.model
    soils = [_scaled_soil(soil, scales) for soil in (terrain.soil, *terrain.other_soils) if soil]
    material = build_material(terrain.material)
    for name in FRICTIONS:
        setattr(model.ground.material, name, scales.friction * getattr(material, name))
    if soils:
        model.ground.soils.array[:] = build_soils(soils, math.hypot(*model.gravity)).array
        model.ground.soils.array["resistance"] *= scales.soil_stiffness


def _scale_motors(simulation: Simulation, strength: float) -> None:
    weak = [
        Fault("weak_motor", f"strength of {robot}/{motor}", 0.0, robot=robot, target=motor, values=(strength,))
        for robot, index in simulation.assembly.robots.items()
        for motor in index.joints | index.thrusters
    ]
    names = {fault.name for fault in weak}
    simulation.faults.replace([*(fault for fault in simulation.faults.all if fault.name not in names), *weak])
