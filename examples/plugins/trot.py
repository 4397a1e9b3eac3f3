"""A controller: it trots a quadruped blind, on diagonal pairs of legs.

The feet on the ground share the wrench that holds the body level and at speed, within their friction cones. Those in
the air go where the body will need them, by Raibert's rule. Each leg's torques are its Jacobian's transpose times its
foot's force.
"""

import math

from pydantic import Field

from sim_core.api.plugins import (
    ZERO,
    Controller,
    JointName,
    Vec3,
    clamp,
    cmd_vel,
    command_effort,
    cross,
    dot,
    into,
    kernel,
    norm,
    slider,
    switch,
)

# Of urdf/quadruped.urdf.xacro
MASS = 12.0  # kg
HIP_X, HIP_Y, THIGH_Y, BONE = 0.19, 0.10, 0.042, 0.20  # m

STEP_TIME = 0.22  # s, for which each pair is in the air
FRICTION = 0.6  # that it counts on
TORQUE_WEIGHT = 60.0  # 1/m^2, of an error in torque against one in force
UP = Vec3(0.0, 0.0, 1.0)


@kernel
def corner(leg):
    """1 or -1, for front or rear and for left or right."""
    return 1.0 if leg < 2 else -1.0, 1.0 if leg % 2 == 0 else -1.0


@kernel
def leg_kinematics(leg, joints, robot):
    """The foot from the body's centre, and its velocity for a unit rate of each joint, in the world's axes."""
    front, side = corner(leg)
    roll, pitch = robot.joint_positions[joints[3 * leg]], robot.joint_positions[joints[3 * leg + 1]]
    bent, body = pitch + robot.joint_positions[joints[3 * leg + 2]], robot.base.rotation
    out, down = body @ Vec3(0.0, math.cos(roll), math.sin(roll)), body @ Vec3(0.0, math.sin(roll), -math.cos(roll))
    shin = (down * math.cos(bent) - body.x * math.sin(bent)) * BONE
    both = (down * math.cos(pitch) - body.x * math.sin(pitch)) * BONE + shin
    whole = out * (side * THIGH_Y) + both
    foot = body @ Vec3(front * HIP_X, side * HIP_Y, 0.0) + whole
    return foot, cross(body.x, whole), cross(out, both), cross(out, shin)


@kernel
def share_wrench(state, force, torque):
    """Least squares by projected gradient descent, from the last call's forces."""
    for _ in range(20):
        force_left, torque_left = force, torque
        for leg in range(4):
            force_left -= state.forces[leg]
            torque_left -= cross(state.feet[leg], state.forces[leg])
        for leg in range(4):
            slope = force_left + cross(torque_left, state.feet[leg]) * TORQUE_WEIGHT - state.forces[leg] * 0.01
            trial = state.forces[leg] + slope * 0.035
            load = 0.0 if state.swings[leg] else clamp(trial.z, 5.0, 150.0)
            grip = FRICTION * load
            state.forces[leg] = Vec3(clamp(trial.x, -grip, grip), clamp(trial.y, -grip, grip), load)


@kernel
def swing_target(start, end, lift, phase):
    """Up, across and then down, so that the foot clears the edge of a step."""
    across = (1 - math.cos(math.pi * clamp((phase - 0.1) / 0.75, 0.0, 1.0))) / 2
    return start + (end - start) * across + UP * (lift * math.sin(math.pi * phase))


class Trot(Controller):
    on_demand = True

    # The hip, the thigh and the shin, of the front left, front right, rear left and rear right legs
    joints: list[JointName] = Field(min_length=12, max_length=12)

    trot: bool = switch("Steps on the spot. The driving keys make it walk, whether this is on or off.")
    body_height: float = slider(0.3, 0.22, 0.33, "m", "Above its feet.")
    step_height: float = slider(0.1, 0.03, 0.14, "m", "To which it lifts each foot.")
    ahead: float = cmd_vel("linear.x", 0.8)
    left: float = cmd_vel("linear.y", 0.4)
    turn: float = cmd_vel("angular.z", 1.2)

    class State:
        phase: float = 1.0  # of the present step, from 0 to 1
        pair: int  # that swings: 0 for the front left and rear right legs
        twist: Vec3  # ahead, left and turn, after the limit on acceleration
        heading: float  # rad
        lag: Vec3  # m, by which it is behind where the twist would have taken it
        slope: float  # rad, of the ground under its feet, uphill ahead
        swings: list[bool]
        feet: list[Vec3]  # m, from the body's centre
        holds: list[Vec3]  # m, where each foot last stood, likewise
        forces: list[Vec3]  # N, of the ground on each foot

    def start(self, state):
        state.swings, state.feet, state.holds, state.forces = [False] * 4, [ZERO] * 4, [ZERO] * 4, [ZERO] * 4

    @kernel
    def update(self, state, robot, commands):
        base, period, velocity = robot.base, robot.period, robot.base.linear_velocity
        if base.rotation.z.z < 0.3:  # it has fallen over, and so leaves its legs as they were
            state.phase, state.twist, state.lag = 1.0, ZERO, ZERO
            return
        yaw = math.atan2(base.rotation.x.y, base.rotation.x.x)
        forward, sideways = Vec3(math.cos(yaw), math.sin(yaw), 0.0), Vec3(-math.sin(yaw), math.cos(yaw), 0.0)

        change = Vec3(self.ahead, self.left, self.turn) - state.twist
        state.twist += change * min(1.0, 1.5 * period / max(norm(change), 1e-9))
        wanted = forward * state.twist.x + sideways * state.twist.y
        slip = wanted - Vec3(velocity.x, velocity.y, 0.0)
        state.lag += slip * period
        state.lag *= 0.1 / max(norm(state.lag), 0.1)
        yaw_error = state.heading + state.twist.z * period - yaw
        yaw_error = math.atan2(math.sin(yaw_error), math.cos(yaw_error))
        yaw_error = clamp(yaw_error, -0.2, 0.2) if abs(yaw_error) < 0.25 else 0.0  # or it has been moved by hand
        state.heading = yaw + yaw_error

        middle = ZERO
        for leg in range(4):
            state.feet[leg] = leg_kinematics(leg, self.joints, robot)[0]
            state.holds[leg] = state.holds[leg] - velocity * period if state.swings[leg] else state.feet[leg]
            middle += state.holds[leg] * 0.25
        rise = (state.holds[0] + state.holds[1] - state.holds[2] - state.holds[3]).z / 2
        state.slope += (math.atan2(rise, 2 * HIP_X) - state.slope) * 4.0 * period

        state.phase = min(state.phase + period / STEP_TIME, 1.0)
        if state.phase == 1.0:
            unsteady = norm(slip) > 0.12 or math.hypot(middle.x, middle.y) > 0.06
            steps = self.trot or norm(state.twist) > 0.0 or unsteady
            state.phase, state.pair = 0.0 if steps else 1.0, 1 - state.pair if steps else state.pair
            state.lag = state.lag if steps else Vec3(middle.x, middle.y, 0.0)
            for leg in range(4):
                state.swings[leg] = steps and (leg == 1 or leg == 2) == (state.pair == 1)

        sag = clamp(self.body_height + middle.z, -0.06, 0.06)
        acceleration = slip * 6.0 + state.lag * 15.0 + UP * (150.0 * sag - 18.0 * velocity.z)
        tilt = cross(base.rotation.z, UP * math.cos(state.slope) - forward * math.sin(state.slope))
        spin = UP * state.twist.z - base.angular_velocity
        torque = into(base.rotation, (tilt + UP * yaw_error) * 300.0 + spin * 25.0)
        torque = base.rotation @ Vec3(0.15 * torque.x, 0.35 * torque.y, 0.35 * torque.z)  # by its inertia
        share_wrench(state, (acceleration - base.gravity) * MASS, torque)

        for leg in range(4):
            foot, by_hip, by_thigh, by_shin = leg_kinematics(leg, self.joints, robot)
            hip, thigh, shin = self.joints[3 * leg], self.joints[3 * leg + 1], self.joints[3 * leg + 2]
            rates = robot.joint_velocities
            motion = by_hip * rates[hip] + by_thigh * rates[thigh] + by_shin * rates[shin]
            motion += velocity + cross(base.angular_velocity, foot)
            push = -state.forces[leg] - motion * 10.0
            if state.swings[leg]:
                front, side = corner(leg)
                under = forward * (front * HIP_X) + sideways * (side * (HIP_Y + THIGH_Y))
                pace = wanted - slip + cross(UP, under) * state.twist.z
                end = under + pace * ((1.5 - state.phase) * STEP_TIME) - slip * 0.08 - state.lag * 0.15
                end = Vec3(end.x, end.y, state.holds[leg].z - 0.01)
                target = swing_target(state.holds[leg], end, self.step_height, state.phase)
                soon = swing_target(state.holds[leg], end, self.step_height, state.phase + 0.01)
                push = (target - foot) * 1200.0 + ((soon - target) / (0.01 * STEP_TIME) - motion) * 35.0
            command_effort(commands, hip, dot(by_hip, push))
            command_effort(commands, thigh, dot(by_thigh, push))
            command_effort(commands, shin, dot(by_shin, push))
