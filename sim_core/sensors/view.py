"""The world as it stood at one step: where everything was, and what rays would have met."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sim_core.assembly.memory import allocate_kinematics
from sim_core.assembly.world import Assembly
from sim_core.description.data import Floats
from sim_core.jit.kernel import kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.rotations import Quaternion, quaternion_of
from sim_core.maths.vectors import Vec3
from sim_core.rigid.dynamics.displace import displace
from sim_core.rigid.dynamics.kinematics import forward_kinematics, mount_pose, point_velocity
from sim_core.rigid.model.devices import Mount
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.workspace import Kinematics

if TYPE_CHECKING:
    from sim_core.grains.copies import Spheres
    from sim_core.sensors.rays.data import Scene
    from sim_core.sensors.rays.scenery import Layer


@dataclass(frozen=True, eq=False)
class Pose:
    """Where a link's or object's origin is and how it moves, in the world frame."""

    position: Floats  # m
    quaternion: Floats  # x, y, z, w
    linear_velocity: Floats  # m/s
    angular_velocity: Floats  # rad/s


class Located(Struct):
    position: Vec3
    quaternion: Quaternion
    linear_velocity: Vec3
    angular_velocity: Vec3


@kernel
def locate_mount(mount: Mount, kinematics: Kinematics, out: Located) -> None:
    body = kinematics.bodies[mount.body]
    out.position, rotation = mount_pose(mount, kinematics)
    out.quaternion = quaternion_of(rotation)
    out.linear_velocity, out.angular_velocity = point_velocity(body, out.position), body.velocity.angular


@stage
def _locate(mounts: Table[Mount], kinematics: Kinematics, out: Table[Located]) -> None:
    for index in range(len(out)):
        locate_mount(mounts[index], kinematics, out[index])


@stage
def _coast(model: Model, positions: Table[float], velocities: Table[float], seconds: float, out: Table[float]) -> None:
    for index in range(len(model.trees)):
        displace(model, model.trees[index], positions, velocities, seconds, out)


class View:
    """It never changes, so any thread may use it. All is worked out on demand."""

    def __init__(
        self, parts: Assembly, step: int, positions: Floats, velocities: Floats, grains: "Spheres | None"
    ) -> None:
        self.parts, self.step, self.positions, self.velocities, self.grains = parts, step, positions, velocities, grains
        self._scenes: dict[tuple[Layer, int | None], Scene] = {}

    @cached_property
    def kinematics(self) -> Kinematics:
        model = self.parts.model
        kinematics = allocate_kinematics(model)
        forward_kinematics(model, Table.of(float, self.positions), Table.of(float, self.velocities), kinematics)
        return kinematics

    def pose(self, mount: int) -> Pose:
        """Of a link or an object."""
        return Pose(*(field[mount].copy() for field in self.poses))

    @cached_property
    def poses(self) -> list[Floats]:
        """Each field of a pose, for every link and then every object."""
        return self.locate(self.parts.model.mounts)

    def locate(self, mounts: Table[Mount]) -> list[Floats]:
        located = Table(Located, len(mounts))
        _locate(mounts, self.kinematics, located)
        return [located.array[name] for name in Located.__annotations__]

    def scene(self, layer: "Layer" = "collisions", only: int | None = None) -> "Scene":
        """For `rays.tracing.trace`. With `only`, it holds that robot, by its place among the world's, and no ground."""
        if (layer, only) not in self._scenes:
            from sim_core.sensors.rays.scenes import build_scene, scenery_of

            cells, scenery = self.grains.cells if self.grains else None, scenery_of(self.parts, layer)
            self._scenes[layer, only] = build_scene(self.parts, scenery, self.kinematics, self.step, cells, only)
        return self._scenes[layer, only]

    def coasted(self, seconds: float) -> "View":
        """With every body moved on, or back, at its velocity. The soil and grains stay as they are."""
        positions, moved = Table.of(float, self.positions), Table(float, len(self.positions))
        _coast(self.parts.model, positions, Table.of(float, self.velocities), seconds, moved)
        return View(self.parts, self.step, moved.array, self.velocities, self.grains)
