"""Forces that push a link as they are told, or make a whole robot move at a velocity."""

import math
from typing import Any, ClassVar

from sim_core.jit.kernel import kernel
from sim_core.maths.vectors import IDENTITY, ZERO, Mat3, Vec3, clamp, compose, cross, norm, outer, transpose
from sim_core.rigid.forces.elements import Force
from sim_core.rigid.model.elements import ForceLoad, Site

UP = Vec3(0.0, 0.0, 1.0)
MOST_ACCELERATION = 30.0  # m/s^2; enough to drag any base over any ground, and so the hardest that it pushes a wall
STALL_TIME = 0.1  # s, in which a force at that limit becomes the integral's
CATCHING_UP = 0.1  # the share of each step's corrective force that is kept


class Wrench(Force):
    in_link: bool  # whether it is in the link's axes, or else the world's
    inputs: tuple[float, ...]  # a force, then a torque

    @kernel
    def compute(self, state: Any, site: Site, load: ForceLoad) -> None:
        axes, given = site.rotation if self.in_link else IDENTITY, self.inputs
        load.force = axes @ Vec3(given[0], given[1], given[2])
        load.torque = axes @ Vec3(given[3], given[4], given[5])


class BaseMover(Force):
    """Acts at a robot's centre of mass. Its first three inputs are the robot's twist: ahead, left and turn."""

    takes_twist: ClassVar[bool] = True

    mass: float  # kg
    inertia: Mat3  # kg m^2, in the root link's axes
    depth: float  # m, from the centre of mass down to the robot's lowest point
    lever: Vec3  # m, in those axes, to the centre of mass from the point whose velocity is commanded
    inputs: tuple[float, ...]


class VelocityControl(BaseMover):
    """Gazebo sets the velocity before each step, so a load F leaves an error of F dt / m. So does a damper of m / dt.

    Its further inputs are the velocity upwards, and the rates of roll and pitch.
    """

    axes: Mat3  # of the twist, in the root link's

    @kernel
    def compute(self, state: Any, site: Site, load: ForceLoad) -> None:
        given, axes, rate = self.inputs, compose(site.rotation, self.axes), 1.0 / site.period
        spin = axes @ Vec3(given[4], given[5], given[2])
        velocity = axes @ Vec3(given[0], given[1], given[3]) + cross(spin, site.rotation @ self.lever)
        load.damping = IDENTITY * (self.mass * rate)
        load.angular_damping = compose(compose(site.rotation, self.inertia), transpose(site.rotation)) * rate
        load.force = load.damping @ (velocity - site.linear_velocity)
        load.torque = load.angular_damping @ (spin - site.angular_velocity)


class PlanarMove(BaseMover):
    """A PI loop on the level velocity and the turn rate, so that friction leaves no error. The height is free.

    The integral acts at ground level, as traction does. At the centre of mass, friction would trip the robot up.
    """

    tilt_time: float  # s, in which it damps rolling and pitching

    class State:
        drag: Vec3 = ZERO  # m/s^2: the integrals, over the mass and the moment of inertia
        twist: float = 0.0  # rad/s^2

    @kernel
    def compute(self, state: State, site: Site, load: ForceLoad) -> None:
        rate, level, forward = 1.0 / site.period, IDENTITY - outer(UP, UP), site.rotation.x
        ahead = Vec3(forward.x, forward.y, 0.0) / max(math.hypot(forward.x, forward.y), 1e-9)
        spin = UP * self.inputs[2]
        velocity = ahead * self.inputs[0] + cross(UP, ahead) * self.inputs[1] + cross(spin, site.rotation @ self.lever)
        correction = level @ (velocity - site.linear_velocity) * rate
        size = norm(state.drag + correction)
        if size > MOST_ACCELERATION:
            load.force = (state.drag + correction) * (self.mass * MOST_ACCELERATION / size)
            state.drag += (load.force / self.mass - state.drag) * min(site.period / STALL_TIME, 1.0)
        else:
            load.force, load.damping = (state.drag + correction) * self.mass, level * (self.mass * rate)
            state.drag += correction * CATCHING_UP

        moment, tilt_damping = self.inertia.z.z, 0.5 * (self.inertia.x.x + self.inertia.y.y) / self.tilt_time
        most, turning = MOST_ACCELERATION * math.sqrt(self.mass / moment), (spin.z - site.angular_velocity.z) * rate
        load.angular_damping = level * tilt_damping
        load.torque = UP * (moment * clamp(state.twist + turning, -most, most))
        load.torque += cross(site.rotation.z * -self.depth, state.drag * self.mass)
        load.torque -= load.angular_damping @ site.angular_velocity
        if abs(state.twist + turning) <= most:
            load.angular_damping += outer(UP, UP) * (moment * rate)
            state.twist += turning * CATCHING_UP
