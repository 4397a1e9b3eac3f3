"""A controller: it flies a quadrotor by a cascade from position to acceleration, attitude and the rotors' speeds."""

import math

from pydantic import Field

from sim_core.api.plugins import (
    ZERO,
    Controller,
    JointName,
    ObjectName,
    Vec3,
    button,
    clamp,
    cmd_vel,
    command_velocity,
    cross,
    dot,
    into,
    kernel,
    norm,
    slider,
    unit,
)

# Of urdf/quadrotor.urdf.xacro, and of its rotors in worlds/quadrotor.yaml
MASS, REACH = 1.0, 0.14  # kg; m, along x and along y to each rotor
TILT_INERTIA, YAW_INERTIA = 0.0075, 0.014  # kg m^2
THRUST, DRAG = 1.2e-5, 2.0e-7  # N and N m, for each (rad/s)^2

LEASH = 0.6  # m, from the quadrotor to the point that it follows
CRUISE, DESCENT = 1.0, 0.5  # m/s
LANDED, FLYING, LINING_UP, CROSSING, LANDING = range(5)


@kernel
def at_most(vector, size):
    return vector * (size / max(norm(vector), size))


@kernel
def gate_velocity(state, left, right, position):
    """First to a point before the gate, and then to one as far beyond it."""
    across = unit(cross(left.position - right.position, Vec3(0.0, 0.0, 1.0))) * state.side
    goal = (left.position + right.position) * 0.5 + across * (-1.2 if state.mode == LINING_UP else 1.2)
    state.heading = math.atan2(across.y, across.x)
    if norm(goal - position) < 0.1:
        state.mode = CROSSING if state.mode == LINING_UP else FLYING
        state.height = goal.z
    return at_most((goal - state.target) * 2.0, CRUISE)


@kernel
def wrench(state, base, acceleration):
    """The thrust, and the torque in the body's axes, that follow the target."""
    error = state.target - base.position
    wanted = acceleration + error * 9.0 + (state.velocity - base.linear_velocity) * 5.0 + state.integral * 6.0
    force = (at_most(wanted, 0.7 * norm(base.gravity)) - base.gravity) * MASS
    tilt = into(base.rotation, cross(base.rotation.z, unit(force)))
    spin, ahead = into(base.rotation, base.angular_velocity), base.rotation.x
    yaw = state.heading - math.atan2(ahead.y, ahead.x)
    yaw = clamp(math.atan2(math.sin(yaw), math.cos(yaw)), -0.5, 0.5)
    torque = (tilt * 250.0 - spin * 28.0) * TILT_INERTIA
    # A rotor that speeds up also kicks the body round, so sudden changes of this torque would make it chatter.
    state.yaw_torque += ((16.0 * yaw - 7.0 * spin.z) * YAW_INERTIA - state.yaw_torque) * 25.0 * base.period
    return dot(force, base.rotation.z), Vec3(torque.x, torque.y, state.yaw_torque)


class Fly(Controller):
    on_demand = True

    rotors: list[JointName] = Field(min_length=4, max_length=4)  # front left, front right, rear left and rear right
    posts: list[ObjectName] = Field(min_length=2, max_length=2)  # of the gate

    take_off: bool = button("Climbs to the height, and hovers. The driving keys fly it.")
    fly_through_gate: bool = button("Lines up with the gate, and flies between its posts.")
    land: bool = button("Comes straight down, and stops its rotors.")
    height: float = slider(1.0, 0.3, 5.0, "m", "At which it hovers.")
    ahead: float = cmd_vel("linear.x", 2.0)
    left: float = cmd_vel("linear.y", 2.0)
    up: float = cmd_vel("linear.z", 1.0)
    turn: float = cmd_vel("angular.z", 1.5)

    class State:
        mode: int = LANDED
        target: Vec3  # m
        velocity: Vec3  # m/s, of the target
        heading: float  # rad
        height: float  # m, that the target makes for
        integral: Vec3  # m s, of the error in position
        yaw_torque: float  # N m
        side: float  # 1 or -1, by the way in which it crosses the gate
        slider: float  # the height at the last call
        steering: float  # the size of the twist then
        has_landed: bool

    @kernel
    def update(self, state, robot, commands):
        base, period = robot.base, robot.period
        left, right = robot.objects[self.posts[0]], robot.objects[self.posts[1]]
        has_gate = left.exists and right.exists
        steering = abs(self.ahead) + abs(self.left) + abs(self.up) + abs(self.turn)
        steers, state.steering = steering > 0.0 and steering != state.steering and self.up >= 0.0, steering

        if self.take_off or self.fly_through_gate or steers:
            if state.mode == LANDED:
                state.target, state.velocity, state.integral = base.position, ZERO, ZERO
                state.heading = math.atan2(base.rotation.x.y, base.rotation.x.x)
            if state.mode == LANDED or self.take_off:
                state.height = self.height
            elif state.mode != FLYING:
                state.height = state.target.z
            state.mode = FLYING
        if self.fly_through_gate and has_gate:
            beyond = cross(left.position - right.position, base.position - right.position).z
            state.mode, state.side = LINING_UP, math.copysign(1.0, beyond)
        if self.land and state.mode != LANDED:
            state.mode = LANDING
        if self.height != state.slider:
            state.height = state.slider = self.height

        if state.mode == LANDED:
            for index in range(4 if state.has_landed and norm(base.position - state.target) < 0.1 else 0):
                command_velocity(commands, self.rotors[index], 0.0)
            return
        if norm(state.target - base.position) > 1.5 * LEASH:  # it has been moved by hand
            state.target = base.position
        if state.mode == LANDING:
            wanted = Vec3(0.0, 0.0, -DESCENT)
        elif state.mode != FLYING and has_gate:
            wanted = gate_velocity(state, left, right, base.position)
        else:
            state.heading += self.turn * period
            cosine, sine = math.cos(state.heading), math.sin(state.heading)
            climb = clamp(2.0 * (state.height - state.target.z), -CRUISE, CRUISE)
            if self.up != 0.0:
                climb, state.height = self.up, state.target.z + self.up / 2.0
            wanted = Vec3(self.ahead * cosine - self.left * sine, self.ahead * sine + self.left * cosine, climb)

        if wanted.z < 0.0 and base.position.z - state.target.z > 0.25 and abs(base.linear_velocity.z) < 0.05:
            state.mode, state.has_landed, state.target = LANDED, True, base.position  # since something holds it up
        acceleration = at_most((wanted - state.velocity) * 8.0, 3.0)
        state.velocity += acceleration * period
        error = at_most(state.target + state.velocity * period - base.position, LEASH)
        state.target, state.integral = base.position + error, at_most(state.integral + error * period, 0.6)
        thrust, torque = wrench(state, base, acceleration)
        for index in range(4):
            front, side = 1.0 if index < 2 else -1.0, 1.0 if index % 2 == 0 else -1.0
            share = thrust + (side * torque.x - front * torque.y) / REACH + front * side * torque.z * THRUST / DRAG
            command_velocity(commands, self.rotors[index], -front * side * math.sqrt(max(share, 0.0) / (4 * THRUST)))
