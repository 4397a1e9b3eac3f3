"""Where a link or an object is, and how it moves."""

from dataclasses import dataclass

from sim_core.description.data import Floats
from sim_core.jit.kernel import kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct, Table
from sim_core.maths.rotations import Quaternion, quaternion_of
from sim_core.maths.vectors import Vec3
from sim_core.rigid.dynamics.kinematics import displace, mount_pose, point_velocity
from sim_core.rigid.model.devices import Mount
from sim_core.rigid.model.model import Model
from sim_core.rigid.model.workspace import Kinematics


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
def locate_mounts(mounts: Table[Mount], kinematics: Kinematics, out: Table[Located]) -> None:
    for index in range(len(out)):
        locate_mount(mounts[index], kinematics, out[index])


@stage
def coast(model: Model, positions: Table[float], velocities: Table[float], seconds: float, out: Table[float]) -> None:
    for index in range(len(model.trees)):
        displace(model, model.trees[index], positions, velocities, seconds, out)
