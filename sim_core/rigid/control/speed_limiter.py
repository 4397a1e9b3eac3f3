"""Ramps a drive's twist within its limits on acceleration and jerk, at every step.

Each part of the twist is limited on its own, as by gz-math's SpeedLimiter. That one meets its target at full
acceleration, so under a limit on jerk it overshoots. This one eases off in time: an acceleration a that falls by j dt
in each step adds a^2 / 2j + a dt / 2 to the speed, which must be no more than what is left to gain.
"""

import math

from sim_core.description import data
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Struct
from sim_core.maths.vectors import ZERO, Vec3, clamp, into
from sim_core.rigid.control.drives import DriveModel, plan_wheels
from sim_core.rigid.dynamics.kinematics import mount_pose, point_velocity
from sim_core.rigid.model.elements import Element, Plugin, runs
from sim_core.rigid.model.model import NONE, Model
from sim_core.rigid.model.state import State
from sim_core.rigid.model.workspace import ELEMENT_FAILED, OK, Workspace

Pair = tuple[float, float]  # the least and the greatest


class Asked(Struct):
    """Twists are about the drive's centre: m/s ahead, m/s to the left and rad/s."""

    twist: Vec3
    has_expired: bool
    is_driving: bool  # false while the wheels have other commands than a twist's
    present: Vec3  # of the robot while it is not driving, from which the next ramp starts


class Made(Struct):
    twist: Vec3


@inline
def ramped(
    target: float, speed: float, acceleration: float, limits: Pair, jerks: Pair, has_expired: bool, timestep: float
) -> float:
    """The next speed."""
    least, most, error = limits[0], limits[1], target - speed
    if has_expired:  # Gazebo has no timeout, so a description need not have thought of this stop
        least, most = -most if math.isinf(least) else least, -least if math.isinf(most) else most
    wanted, easing = abs(error) / timestep, -jerks[0] if error > 0.0 else jerks[1]
    if easing < math.inf:
        half = 0.5 * easing * timestep
        wanted = min(wanted, math.sqrt(half * half + 2.0 * easing * abs(error)) - half)
    wanted = clamp(math.copysign(wanted, error), acceleration + jerks[0] * timestep, acceleration + jerks[1] * timestep)
    change = clamp(wanted, least, most) * timestep
    return target if abs(change - error) < 1e-12 else speed + change


@inline
def _within_rims(twist: Vec3, last: Vec3, half_separation: float, reach: float) -> Vec3:
    """Each side gains or loses speed on its own, as in Gazebo Classic."""
    ahead, _, turn = twist - last
    left, right = ahead - turn * half_separation, ahead + turn * half_separation
    if max(abs(left), abs(right)) <= reach:
        return twist
    left, right = clamp(left, -reach, reach), clamp(right, -reach, reach)
    return last + Vec3(0.5 * (left + right), 0.0, 0.5 * (right - left) / half_separation if half_separation else turn)


class SpeedLimiter(Plugin):
    entry = "update"

    timestep: float  # s
    accelerations: Pair  # m/s^2
    turn_accelerations: Pair  # rad/s^2
    jerks: Pair  # m/s^3
    turn_jerks: Pair  # rad/s^3
    wheel_acceleration: float  # m/s^2
    half_separation: float  # m

    class State:
        twist: Vec3 = ZERO
        acceleration: Vec3 = ZERO

    @kernel
    def update(self, state: State, asked: Asked, made: Made) -> None:
        if not asked.is_driving:
            state.twist, state.acceleration = asked.present, ZERO
            return
        target, last, rate, expired, timestep = (
            asked.twist,
            state.twist,
            state.acceleration,
            asked.has_expired,
            self.timestep,
        )
        twist = Vec3(
            ramped(target.x, last.x, rate.x, self.accelerations, self.jerks, expired, timestep),
            ramped(target.y, last.y, rate.y, self.accelerations, self.jerks, expired, timestep),
            ramped(target.z, last.z, rate.z, self.turn_accelerations, self.turn_jerks, expired, timestep),
        )
        made.twist = state.twist = _within_rims(twist, last, self.half_separation, self.wheel_acceleration * timestep)
        state.acceleration = (state.twist - last) * (1.0 / timestep)


def limiter_of(drive: data.Drive, timestep: float) -> SpeedLimiter:
    return SpeedLimiter.model_construct(
        timestep=timestep,
        accelerations=drive.acceleration_limits,
        turn_accelerations=drive.turn_acceleration_limits,
        jerks=drive.jerk_limits,
        turn_jerks=drive.turn_jerk_limits,
        wheel_acceleration=drive.wheel_acceleration,
        half_separation=0.5 * drive.separation,
    )


class LimiterElement(Struct):
    element: Element
    asked: Asked
    made: Made
    drive: DriveModel
    kinematic: bool
    root: int  # into the mounts
    first_joint: int  # into the commands
    twist: int  # likewise, the first of three that hold the root link's


@inline
def _about_centre(drive: DriveModel, ahead: float, left: float, turn: float) -> Vec3:
    return Vec3(ahead - turn * drive.centre[1], left + turn * drive.centre[0], turn)


@inline
def _present_twist(own: LimiterElement, model: Model, work: Workspace) -> Vec3:
    mount = model.mounts[own.root]
    body, (position, rotation) = work.kinematics.bodies[mount.body], mount_pose(mount, work.kinematics)
    ahead, left, _ = into(rotation, point_velocity(body, position))
    ahead, left, turn = _about_centre(own.drive, ahead, left, into(rotation, body.velocity.angular).z)
    return Vec3(ahead, left if own.drive.crabs else 0.0, turn)


@inline
def _give_twist(own: LimiterElement, twist: Vec3, work: Workspace) -> None:
    drive, commands = own.drive, work.commands
    made, steers, _ = plan_wheels(drive, twist.x, twist.y, twist.z, drive.wheel_limits, drive.speeds, drive.angles)
    for index in range(len(drive.wheels)):
        wheel = drive.wheels[index]
        if wheel.driven and commands[own.first_joint + wheel.command].of_drive:
            commands[own.first_joint + wheel.command].velocity = drive.speeds[index]
        if steers and wheel.steering_command != NONE:
            commands[own.first_joint + wheel.steering_command].position = drive.angles[index]
    for part in range(3):
        commands[own.twist + part].velocity = made[part]


@stage
def limit_speeds(own: LimiterElement, model: Model, state: State, work: Workspace) -> int:
    """A twist's commands are those for its full speed. Until that is reached, they are replaced."""
    asked, drive, commands, first = own.asked, own.drive, work.commands, own.twist
    of_drive, parked = own.kinematic, own.kinematic
    for index in range(len(drive.wheels)):
        command = commands[own.first_joint + drive.wheels[index].command]
        of_drive, parked = of_drive or command.of_drive, parked or command.parked
    asked.is_driving = of_drive and commands[first].holds_velocity
    if asked.is_driving:
        asked.twist = _about_centre(
            drive, commands[first].velocity, commands[first + 1].velocity, commands[first + 2].velocity
        )
        asked.has_expired = state.step >= commands[first].expires
    else:
        asked.present = ZERO if parked else _present_twist(own, model, work)
    work.stopped_by = own.element.number
    if not runs(own.element, asked, own.made):
        return ELEMENT_FAILED
    if asked.is_driving and own.made.twist != asked.twist:
        _give_twist(own, own.made.twist, work)
    return OK
