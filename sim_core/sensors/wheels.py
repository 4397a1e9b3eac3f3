"""Each wheel's slip, sinkage and force, from the loads on its links that frames carry."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, cast

import numpy as np

from sim_core.assembly.builder import Piece
from sim_core.assembly.shapes import build_shape
from sim_core.assembly.world import Assembly
from sim_core.description.data import Floats, Robot
from sim_core.description.geometry.transforms import as_fields
from sim_core.description.robot.wheels import Tread, treads_of
from sim_core.description.tyre import POWER
from sim_core.errors import unknown_name
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table, copy_of
from sim_core.maths.vectors import UNIT_Z, ZERO, Mat3, Vec3, clamp, compose, cross, dot, into, norm
from sim_core.rigid.collision.relief import covers, in_pit, surface_at
from sim_core.rigid.collision.solids import support
from sim_core.rigid.dynamics.kinematics import add_vector, mount_pose, point_velocity, put_vector, vector_at
from sim_core.rigid.model.ground import CONTINUUM, NO_GROUND, Ground
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.shapes import GROUND, Shape, Solid, Tyre
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Kinematics
from sim_core.terrain.tyres import deflection_on_soil

# A link's load is five vectors in world axes, in N and N m.
SOIL_FORCE = 0
SOIL_TORQUE = 1  # about the link's origin
CONTACT_FORCE = 2
CONTACT_TORQUE = 3  # about the world's origin
CONTACT_SUPPORT = 4  # the part of the contact force that is not friction
LOAD_VALUES = 15


@kernel
def pack_wheel_loads(model: Model, state: State, slots: Table[int], values: Table[float], place: int) -> None:
    """Whatever is not the robot's own counts as ground, so a wheel on a rock or a ramp still has its load."""
    for mount in range(len(slots)):
        if slots[mount] != NONE:
            load = place + LOAD_VALUES * slots[mount]
            put_vector(values, load + 3 * SOIL_FORCE, state.soil_wrenches[mount].linear)
            put_vector(values, load + 3 * SOIL_TORQUE, state.soil_wrenches[mount].angular)
            for part in (CONTACT_FORCE, CONTACT_TORQUE, CONTACT_SUPPORT):
                put_vector(values, load + 3 * part, ZERO)
    for index in range(state.contacts.count):
        contact = state.contacts.items[index]
        if contact.second != GROUND and model.shapes[contact.first].owner == model.shapes[contact.second].owner:
            continue
        for shape, sign in ((contact.first, 1.0), (contact.second, -1.0)):
            if shape != GROUND and slots[model.shapes[shape].mount] != NONE:
                load, rate = place + LOAD_VALUES * slots[model.shapes[shape].mount], sign / model.timestep
                support = contact.normal * (contact.normal_impulse * rate)
                force = support + contact.friction_impulse * rate
                add_vector(values, load + 3 * CONTACT_FORCE, force)
                add_vector(
                    values, load + 3 * CONTACT_TORQUE, cross(contact.point, force) + contact.torque_impulse * rate
                )
                add_vector(values, load + 3 * CONTACT_SUPPORT, support)


STANDSTILL = 1e-3  # m/s; slower than this, a ratio of speeds would be one of rounding errors
TINY = 1e-9


@dataclass(frozen=True, eq=False)
class WheelState:
    """A wheel or a track. Vectors are in world axes, and forces are the ground's over the last step."""

    joint: str
    centre: Floats  # m, of the rim or belt
    rim_speed: float  # m/s, forwards
    speed: float  # m/s, of the centre over the ground, along the wheel's heading
    slip: float  # from -1, locked and skidding, to 1, spinning on the spot; the same in reverse
    slip_angle: float  # rad, positive when the wheel drifts to its left
    sinkage: float  # m, of the rim's lowest point below the undisturbed surface, along its normal
    force: Floats  # N
    torque: Floats  # N m, about the centre
    drawbar_pull: float  # N, the force along the heading
    side_force: float  # N, to the left
    load: float  # N, along the ground's normal
    hub_force: Floats  # N, the force in the hub's axes, which steer but do not spin: x forwards, y along the axle
    hub_torque: Floats  # N m, likewise
    deflection: float  # m, of its tyre under that load; the sinkage is that of the deflected tread


# A `WheelState` without its joint, for a kernel to fill in
_NUMBERS = {name: Vec3 if kind is Floats else kind for name, kind in list(WheelState.__annotations__.items())[1:]}
Measured: Any = type("Measured", (Struct,), {"__annotations__": _NUMBERS})


class _Wheel(Struct):
    carrier: int  # into the mounts
    position: Vec3  # m, of the hub in the carrier's frame
    rotation: Mat3  # likewise
    dof: int
    direction: float  # these three as a tread's
    radius: float
    is_track: bool
    share: float  # of its load, on the shape whose tyre this is; zero if it has none that gives
    tyre: Tyre
    links: Table[int]  # into the mounts
    outline: Table[Solid]  # each in the frame of its shape's mount


class WheelSetting(Struct):
    wheels: Table[_Wheel]
    slots: Table[int]  # see WheelMeter
    bed_height: float  # m, of undisturbed grains where x is zero
    bed_slope: float  # along x


class Wheels(dict[str, WheelState]):
    """By name, in the drive's order. A wheel is also found by its joint."""

    def __init__(self, robot: str, wheels: Mapping[str, WheelState]) -> None:
        super().__init__(wheels)
        self._robot = robot

    def __missing__(self, name: str) -> WheelState:
        for wheel in self.values():
            if wheel.joint == name:
                return wheel
        raise KeyError(unknown_name(f"the drive of robot '{self._robot}'", "wheel", name, self))


@inline
def slip_ratio(rim: float, carriage: float) -> float:
    """(rim - carriage) / max(rim, carriage), with speeds counted in the direction of the faster of the two."""
    faster = rim if abs(rim) >= abs(carriage) else carriage
    return 0.0 if abs(faster) < STANDSTILL else clamp((rim - carriage) / faster, -1.0, 1.0)


@inline
def _unit(vector: Vec3) -> Vec3:
    return vector * (1.0 / max(norm(vector), TINY**2))


@kernel
def _height(ground: Ground, setting: WheelSetting, x: float, y: float) -> float:
    """Undisturbed, or NaN where there is no ground."""
    if ground.kind == NO_GROUND or not covers(ground.relief, x, y):
        return math.nan
    if in_pit(ground, x, y) and not ground.has_continuum:
        return setting.bed_height + setting.bed_slope * x
    return surface_at(ground.relief, x, y).height


@kernel
def _normal(ground: Ground, setting: WheelSetting, point: Vec3, span: float) -> Vec3:
    """The undisturbed surface's mean, within `span` of a point."""
    x, y, relief = point.x, point.y, ground.relief
    if math.isnan(_height(ground, setting, x, y)):
        return UNIT_Z
    west, east = max(x - span, relief.west), min(x + span, relief.east)
    south, north = max(y - span, relief.south), min(y + span, relief.north)
    along_x = (_height(ground, setting, east, y) - _height(ground, setting, west, y)) / (east - west)
    along_y = (_height(ground, setting, x, north) - _height(ground, setting, x, south)) / (north - south)
    return _unit(Vec3(-along_x, -along_y, 1.0))


@kernel
def _sinkage(
    model: Model, setting: WheelSetting, wheel: _Wheel, kinematics: Kinematics, centre: Vec3, up: Vec3
) -> float:
    if model.ground.kind < CONTINUUM and not in_pit(model.ground, centre.x, centre.y):
        return 0.0
    reach = -math.inf if len(wheel.outline) else wheel.radius
    for index in range(len(wheel.outline)):
        position, rotation = mount_pose(model.mounts[wheel.outline[index].shape.mount], kinematics)
        farthest = position + rotation @ support(wheel.outline[index], into(rotation, -up))
        reach = max(reach, dot(centre - farthest, up))
    lowest = centre - up * reach
    height = _height(model.ground, setting, lowest.x, lowest.y)
    return (height - lowest.z) * up.z if height > lowest.z else 0.0


@kernel
def _deflection(ground: Ground, wheel: _Wheel, centre: Vec3, load: float, overlap: float) -> float:
    """Particles meet a tyre as if it were rigid."""
    if wheel.share == 0.0 or (overlap > 0.0 and (ground.kind == CONTINUUM or in_pit(ground, centre.x, centre.y))):
        return 0.0
    on_flat = min((wheel.share * load / wheel.tyre.modulus) ** (1.0 / POWER), wheel.tyre.section_height)
    return deflection_on_soil(overlap, on_flat) if overlap > 0.0 else on_flat


@kernel
def _sum_loads(
    model: Model, setting: WheelSetting, wheel: _Wheel, kinematics: Kinematics, loads: Table[float], about: Vec3
) -> tuple[Vec3, Vec3, Vec3, Vec3]:
    """The soil's force, the contacts' force, their support, and the torque of all about a point a step ago.

    The loads acted where the last step found the links, so those are taken a step back too.
    """
    soil = contact = bearing = torque = ZERO
    for index in range(len(wheel.links)):
        mount, load = model.mounts[wheel.links[index]], LOAD_VALUES * setting.slots[wheel.links[index]]
        origin, _ = mount_pose(mount, kinematics)
        origin -= point_velocity(kinematics.bodies[mount.body], origin) * model.timestep
        of_soil, of_contacts = vector_at(loads, load + 3 * SOIL_FORCE), vector_at(loads, load + 3 * CONTACT_FORCE)
        soil, contact = soil + of_soil, contact + of_contacts
        bearing += vector_at(loads, load + 3 * CONTACT_SUPPORT)
        torque += vector_at(loads, load + 3 * SOIL_TORQUE) + cross(origin - about, of_soil)
        torque += vector_at(loads, load + 3 * CONTACT_TORQUE) - cross(about, of_contacts)
    return soil, contact, bearing, torque


@stage
def measure_wheels(
    model: Model,
    setting: WheelSetting,
    kinematics: Kinematics,
    velocities: Table[float],
    loads: Table[float],
    first: int,
    measured: Table[Measured],
) -> None:
    """As many of the world's as there is room for, from the first."""
    for index in range(len(measured)):
        wheel, out = setting.wheels[first + index], measured[index]
        carrier = kinematics.bodies[model.mounts[wheel.carrier].body]
        position, rotation = mount_pose(model.mounts[wheel.carrier], kinematics)
        centre, hub = position + rotation @ wheel.position, compose(rotation, wheel.rotation)
        velocity = point_velocity(carrier, centre)
        before = centre - velocity * model.timestep
        soil, contact, bearing, torque = _sum_loads(model, setting, wheel, kinematics, loads, before)

        # On a rock or a ramp the wheel rolls along that, so each surface counts by the load that it bears.
        normal = _normal(model.ground, setting, centre, wheel.radius)
        up = _unit(bearing + normal * max(dot(soil, normal), TINY))
        heading = _unit(cross(hub.y, up))
        left, force = cross(up, heading), soil + contact
        speed, drift = dot(velocity, heading), dot(velocity, left)
        # A wheel rolls by its turn against the ground, to which its carrier's pitching adds. A belt runs on its frame.
        pitching = 0.0 if wheel.is_track else dot(carrier.velocity.angular, hub.y)
        rim_speed = (wheel.direction * velocities[wheel.dof] + pitching) * wheel.radius

        out.centre, out.rim_speed, out.speed, out.slip = centre, rim_speed, speed, slip_ratio(rim_speed, speed)
        out.slip_angle = math.atan2(drift, abs(speed)) if math.hypot(speed, drift) >= STANDSTILL else 0.0
        out.sinkage = _sinkage(model, setting, wheel, kinematics, centre, normal)
        out.force, out.torque, out.hub_force, out.hub_torque = force, torque, into(hub, force), into(hub, torque)
        out.drawbar_pull, out.side_force, out.load = dot(force, heading), dot(force, left), dot(force, up)
        out.deflection = _deflection(model.ground, wheel, centre, max(out.load, 0.0), out.sinkage)
        out.sinkage = max(out.sinkage - out.deflection, 0.0)


def _wheels_of(piece: Piece) -> list[tuple[Tread, _Wheel, Table[Shape]]]:
    """In the piece's own numbers, each with the shapes of its outline. Tyres are the model's, which may be scaled."""
    index, wheels = piece.index, []
    tyred = {shape.mount: shape.tyre for shape in piece.own.shapes if shape.has_tyre}
    for tread in treads_of(cast(Robot, piece.entity)):
        shapes = [build_shape(geometry, np.eye(4), mount=index.links[link]) for link, geometry in tread.outline]
        shod = (
            {"share": geometry.tyre.share, "tyre": tyred[index.links[link]]}
            for link, geometry in tread.outline
            if geometry.tyre and index.links[link] in tyred
        )
        wheel = _Wheel(
            carrier=index.links[tread.carrier],
            **as_fields(tread.hub),
            dof=index.dofs[list(index.joints).index(tread.joint)],
            direction=tread.direction,
            radius=tread.radius,
            is_track=tread.is_track,
            **next(shod, {}),
            links=Table.of(int, [index.links[link] for link in tread.links]),
        )
        wheels.append((tread, wheel, Table.of(Shape, shapes)))
    return wheels


def _renumbered(own: _Wheel, shapes: Table[Shape], shifts: Mapping[str, int]) -> _Wheel:
    wheel, outline = copy_of(own), Table(Solid, len(shapes))
    wheel.carrier, wheel.dof = own.carrier + shifts["mounts"], own.dof + shifts["dofs"]
    wheel.links, wheel.outline = Table.over(int, own.links.array + shifts["mounts"]), outline
    moved = outline.refer("shape", Shape).array
    moved[:] = shapes.array
    moved["mount"] += shifts["mounts"]
    outline.array["position"], outline.array["rotation"] = moved["position"], moved["rotation"]
    return wheel


class WheelMeter:
    """Measures all the wheels of a world at once, and says where their links' loads are in a frame."""

    def __init__(self, assembly: Assembly) -> None:
        builder = assembly.builder
        known = {piece.entity.name: piece.derived(_wheels_of) for piece in builder.pieces[: len(assembly.robots)]}
        self.treads = {robot: [tread for tread, *_ in own] for robot, own in known.items()}
        self.firsts = dict(zip(self.treads, accumulate(map(len, self.treads.values()), initial=0), strict=False))
        mounts = [
            assembly.robots[robot].links[link]
            for robot, treads in self.treads.items()
            for tread in treads
            for link in tread.links
        ]
        self.count = len(mounts)
        self.slots = Table.of(int, [NONE] * len(assembly.model.mounts))  # for each mount, its place among the loads
        self.slots.array[mounts] = range(self.count)
        self._model = assembly.model
        wheels = [
            _renumbered(wheel, shapes, builder.shifts_of(number))
            for number, own in enumerate(known.values())
            for _, wheel, shapes in own
        ]
        self.setting = WheelSetting(wheels=Table.of(_Wheel, wheels), slots=self.slots)
        if assembly.world.terrain is not None and (bed := assembly.world.terrain.grains) is not None:
            self.setting.bed_slope = math.tan(bed.slope)
            self.setting.bed_height = bed.height - bed.position[0] * math.tan(bed.slope)

    def measure(self, kinematics: Kinematics, speeds: Floats, loads: Floats) -> dict[str, Wheels]:
        """By robot. The loads are as `pack_wheel_loads` lays them out."""
        measured, velocities = Table(Measured, len(self.setting.wheels)), Table.over(float, speeds)
        measure_wheels(self._model, self.setting, kinematics, velocities, Table.over(float, loads), 0, measured)
        rows = iter(measured.array.tolist())
        return {
            robot: Wheels(robot, {tread.name: WheelState(tread.joint, *next(rows)) for tread in treads})
            for robot, treads in self.treads.items()
        }
