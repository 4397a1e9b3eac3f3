"""A bed of grains in a world. Bodies take the grains' own substeps, so each impulse is equal and opposite."""

import math

import numpy as np

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.grains.beds import make_bed
from sim_core.grains.data import WALLS, Grains, Obstacle
from sim_core.grains.forces import press_obstacles
from sim_core.grains.neighbours import mark_buried
from sim_core.grains.packing import Packing, masses_of, spheres_of
from sim_core.grains.stepping import move_grains, needs_listing
from sim_core.grains.system import GrainSystem, Saved
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.spatial import AT_REST, Spatial, moved_force
from sim_core.maths.vectors import IDENTITY, Mat3, Vec3, compose, norm, square, transpose
from sim_core.rigid.dynamics.kinematics import point_velocity
from sim_core.rigid.model.model import NONE, WORLD, Model
from sim_core.rigid.model.shapes import BOX, CYLINDER, Shape
from sim_core.rigid.model.state import Control, State
from sim_core.rigid.model.workspace import AGAIN, OK, Workspace
from sim_core.step import end_step, move_bodies, start_from_state

LIGHTEST = (
    8.0  # a shape's inverse mass, which is taken at its corners, times the mass of one that is as heavy as a grain
)
BLADE_THICKNESS = 0.1  # of a grouser's height


class Coupling(Struct):
    origin: Vec3  # m, of the bed in the world
    axes: Mat3
    substep: int  # within the world's step
    pressed: bool  # whether the obstacles' forces of this substep are in


@stage
def _place_obstacles(
    model: Model, state: State, work: Workspace, coupling: Coupling, obstacles: Table[Obstacle]
) -> None:
    to_bed = transpose(coupling.axes)
    for index in range(len(obstacles)):
        obstacle = obstacles[index]
        if obstacle.source == NONE:
            continue
        solid = work.solids[obstacle.source]
        body, centre = work.kinematics.bodies[solid.shape.body], solid.position + solid.rotation @ obstacle.offset
        position, axes = to_bed @ (centre - coupling.origin), compose(to_bed, compose(solid.rotation, obstacle.turn))
        turning = square(axes.z - obstacle.rotation.z)  # a round shape's spin about its axis moves no surface
        if obstacle.kind > CYLINDER:
            turning += square(axes.x - obstacle.rotation.x) + square(axes.y - obstacle.rotation.y)
        obstacle.travel += norm(position - obstacle.position) + math.sqrt(turning) * norm(obstacle.half_size)
        obstacle.position, obstacle.rotation = position, axes
        obstacle.velocity = Spatial(to_bed @ body.velocity.angular, to_bed @ point_velocity(body, centre))
        if solid.shape.belt != NONE:
            obstacle.belt_axis = to_bed @ work.kinematics.motions[solid.shape.belt].angular * solid.shape.belt_radius
            obstacle.belt = obstacle.belt_axis * state.velocities[solid.shape.belt]


@stage
def _hand_over(work: Workspace, coupling: Coupling, grains: Grains) -> None:
    for shape in range(len(work.grain_loads)):
        work.grain_loads[shape].force, work.grain_loads[shape].belt_force = AT_REST, 0.0
    for index in range(WALLS, len(grains.obstacles)):
        obstacle = grains.obstacles[index]
        load, force = work.grain_loads[obstacle.source], obstacle.force
        force = Spatial(coupling.axes @ force.angular, coupling.axes @ force.linear)
        load.force += moved_force(force, work.solids[obstacle.source].rotation @ obstacle.offset)
        load.belt_force += obstacle.belt_force


@stage
def _lead(model: Model, state: State, control: Control, work: Workspace, coupling: Coupling, grains: Grains) -> int:
    """Go on with a step of the world. After AGAIN the neighbours must be listed; any other status is the bodies'."""
    if not work.placed:
        start_from_state(model, state, work)
    while coupling.substep < model.substeps:
        if not coupling.pressed:
            _place_obstacles(model, state, work, coupling, grains.obstacles)
            if needs_listing(grains):
                return AGAIN
            press_obstacles(grains)
            _hand_over(work, coupling, grains)
            coupling.pressed = True
        status = move_bodies(model, state, control, work)
        if status != OK:
            return status
        move_grains(grains)
        coupling.substep, coupling.pressed = coupling.substep + 1, False
    coupling.substep = 0
    end_step(model, state, control, work)
    return OK


def _firmness(shape: Shape, inverse_mass: float, material: data.Grains) -> float:
    """Contacts are softened until a body shakes on all that it might have no faster than a grain does on its own."""
    _, middle, longest = np.sort(np.array(shape.half_size))
    contacts = max(0.5 * middle * longest / material.radius**2, 1.0)
    mass = float(masses_of(material, np.array(material.radius)))
    return min(LIGHTEST / (float(inverse_mass * contacts) * mass + 1e-300), 1.0)


def _obstacles_of(shape: Shape, source: int, inverse_mass: float, material: data.Grains) -> list[Obstacle]:
    """A shape, and a blade for each grouser that it has as a number."""
    common = {"shape": shape, "source": source, "moves": shape.body != WORLD}
    common["friction"] = min(material.friction, shape.material.friction)
    common["firmness"] = _firmness(shape, inverse_mass, material)
    obstacles = [Obstacle(kind=shape.kind, turn=IDENTITY, half_size=shape.half_size, **common)]
    height = shape.grouser_height
    for blade in range(shape.grouser_count if shape.kind == CYLINDER and shape.belt == NONE else 0):
        angle = 2.0 * math.pi * blade / shape.grouser_count
        outward, along = (math.cos(angle), math.sin(angle), 0.0), (-math.sin(angle), math.cos(angle), 0.0)
        offset, half = np.multiply(outward, shape.radius), (height, 0.5 * BLADE_THICKNESS * height, shape.half_length)
        obstacles.append(
            Obstacle(kind=BOX, offset=offset, turn=(outward, along, (0.0, 0.0, 1.0)), half_size=half, **common)
        )
    return obstacles


class GrainBed:
    def __init__(
        self,
        material: data.Grains,
        packing: Packing | None,
        model: Model,
        state: State,
        work: Workspace,
        shapes: list[Shape],
        *,
        spills: bool,
    ) -> None:
        self._model, self._work = model, work
        sine, cosine = math.sin(material.slope), math.cos(material.slope)
        self.origin = np.array([*material.position, material.height])
        self.axes = np.array([(cosine, 0.0, sine), (0.0, 1.0, 0.0), (-sine, 0.0, cosine)])  # the bed's, as rows
        self._coupling = Coupling(origin=self.origin, axes=self.axes)
        felt = [(shape, index) for index, shape in enumerate(shapes) if not shape.lines_pit]
        inverse_mass = model.shapes.array["inverse_mass"]
        obstacles = Table.of(
            Obstacle,
            [part for shape, index in felt for part in _obstacles_of(shape, index, inverse_mass[index], material)],
        )
        _place_obstacles(model, state, work, self._coupling, obstacles)
        gravity, holes = np.array(model.gravity), np.zeros((0, 3))
        if packing is None:
            packing = make_bed(material, float(np.linalg.norm(gravity)))
            centres, radii = spheres_of(material.clump, packing.positions, packing.radii, packing.orientations)
            buried, each = Table(bool, len(radii)), 1 if material.clump is None else len(material.clump.radii)
            mark_buried(obstacles, Table.of(Vec3, centres), Table.of(float, radii), buried)
            if len(holes := centres[buried.array]):
                packing = packing.without(np.asarray(buried.array.reshape(-1, each).any(axis=1)), each)
        self.system = GrainSystem(
            material, packing, tuple(self.axes @ gravity), float(model.timestep), spills=spills, obstacles=obstacles
        )
        if self.system.sleep is not None and len(holes):
            self.system.sleep.stir(holes)
            self.system.list_again()

    def to_world(self, points: Floats) -> Floats:
        return points @ self.axes + self.origin

    def step(self, state: State, control: Control) -> int:
        """Take a step of the world, or go on with one that the bodies' status broke off."""
        status = AGAIN
        while status == AGAIN:
            status = self.system.run(
                lambda: _lead(self._model, state, control, self._work, self._coupling, self.system.grains)
            )
        return status

    def restore(self, saved: Saved) -> None:
        self.system.restore(saved)
        self._coupling.substep, self._coupling.pressed = 0, False
