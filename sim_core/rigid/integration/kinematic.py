"""Kinematic robots, which follow their commands and the undisturbed ground exactly."""

import math

from sim_core.jit.kernel import inline
from sim_core.jit.stages import stage
from sim_core.maths.rotations import quaternion_of, rotation_by
from sim_core.maths.vectors import UNIT_Z, Mat3, Vec3, clamp, compose, cross, transpose, unit
from sim_core.rigid.collision.relief import surface_at, upward
from sim_core.rigid.dynamics.kinematics import displace, mount_pose, put_quaternion, put_vector
from sim_core.rigid.model.ground import NO_GROUND, Relief
from sim_core.rigid.model.model import NONE, KinematicBase, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import Workspace

JOINT_SPEED = 10.0  # rad/s or m/s towards a position, for a joint with no velocity limit


@inline
def _height(relief: Relief, x: float, y: float) -> float:
    return surface_at(relief, clamp(x, relief.west, relief.east), clamp(y, relief.south, relief.north)).height


@stage
def ground_under(relief: Relief, position: Vec3, reach: float) -> tuple[float, Vec3]:
    """The height and normal of the plane through four points of the ground around a position."""
    x, y, _ = position
    east, west = _height(relief, x + reach, y), _height(relief, x - reach, y)
    north, south = _height(relief, x, y + reach), _height(relief, x, y - reach)
    return 0.25 * (east + west + north + south), upward(0.5 * (east - west) / reach, 0.5 * (north - south) / reach)


@inline
def _move_joints(model: Model, base: KinematicBase, state: State, work: Workspace) -> None:
    tree, timestep = model.trees[base.tree], model.timestep
    for following in (False, True):
        for dof in range(tree.first_dof + 6, tree.end_dof):
            joint, command = model.joints[model.dofs[dof].joint], work.commands[model.dofs[dof].joint]
            position, velocity = state.positions[joint.coordinate], command.velocity
            if following != (joint.leader != NONE):
                continue
            if following:
                velocity = joint.multiplier * work.velocities[model.joints[joint.leader].dof]
            elif command.holds_position:
                fastest = JOINT_SPEED if joint.velocity_limit == math.inf else joint.velocity_limit
                velocity = clamp((command.position - position) / timestep, -fastest, fastest)
            within = (joint.lower - position) / timestep, (joint.upper - position) / timestep
            work.velocities[dof] = clamp(velocity, within[0], within[1])


@stage
def move_kinematic(model: Model, base: KinematicBase, state: State, work: Workspace) -> None:
    tree, mount, timestep = model.trees[base.tree], model.mounts[base.link], model.timestep
    _move_joints(model, base, state, work)
    displace(model, tree, state.positions, work.velocities, timestep, work.positions)
    position, rotation = mount_pose(mount, work.kinematics)
    twist = Vec3(work.commands[base.command].velocity, work.commands[base.command + 1].velocity, 0.0)
    half_turn = rotation_by(UNIT_Z * (0.5 * timestep * work.commands[base.command + 2].velocity))
    position += (half_turn @ (rotation @ twist)) * timestep
    ahead, up = half_turn @ (half_turn @ rotation.x), UNIT_Z
    if model.ground.kind != NO_GROUND:
        height, up = ground_under(model.ground.relief, position, base.reach)
        position = Vec3(position.x, position.y, height + base.height / up.z)
    ahead = unit(Vec3(ahead.x, ahead.y, -(up.x * ahead.x + up.y * ahead.y) / up.z))

    body, placed = model.bodies[tree.first_body], work.kinematics.bodies[tree.first_body]
    rotation = compose(Mat3(ahead, cross(up, ahead), up), transpose(mount.rotation))
    position -= rotation @ mount.position
    turn = quaternion_of(compose(rotation, transpose(placed.rotation)))
    put_vector(work.positions, body.coordinate, position)
    put_quaternion(work.positions, body.coordinate + 3, quaternion_of(rotation))
    put_vector(work.velocities, body.first_dof, (position - placed.position) * (1.0 / timestep))
    put_vector(work.velocities, body.first_dof + 3, Vec3(turn.x, turn.y, turn.z) * (2.0 / timestep))
