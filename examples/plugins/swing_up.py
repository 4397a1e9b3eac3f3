"""A controller: it swings a cart's pole up by pumping in energy, and then balances it by state feedback."""

import math

from sim_core.api.plugins import Controller, JointName, clamp, command_effort, kernel, norm, slider, switch

CART, POLE, LENGTH = 1.0, 0.3, 0.8  # kg, kg and m, of urdf/cart_pole.urdf.xacro
SWING = 2 * LENGTH / 3  # m, the length of a simple pendulum with the same period
CATCH = 0.5  # rad from upright, within which it balances
RATE = 3.5  # 1/s. All four poles of the balanced system lie at minus this.


@kernel
def balancing(offset, speed, angle, spin, gravity):
    """The cart's acceleration a, by pole placement for SWING angle'' = gravity angle - a."""
    by_offset, by_speed = RATE**4 * SWING / gravity, 4 * RATE**3 * SWING / gravity
    by_angle, by_spin = gravity + SWING * (6 * RATE**2 + by_offset), SWING * (4 * RATE + by_speed)
    return by_offset * offset + by_speed * speed + by_angle * angle + by_spin * spin


@kernel
def pumping(position, speed, angle, spin, gravity):
    """The pole gains energy while the cart accelerates against spin cos(angle). A spring keeps the cart on its rail."""
    lack = 1.0 - math.cos(angle) - 0.5 * SWING * spin**2 / gravity  # 2 when it hangs still, and 0 when it just gets up
    push = clamp(25.0 * lack, -6.0, 6.0) * math.copysign(1.0, -spin * math.cos(angle))
    return push - 6.0 * position - 3.0 * speed


class SwingUp(Controller):
    on_demand = True

    cart: JointName
    pole: JointName
    balance: bool = switch("Swings the pole up, and balances it.")
    cart_position: float = slider(0.0, -0.7, 0.7, "m", "Where the cart balances it.")

    @kernel
    def update(self, state, robot, commands):
        if not self.balance:
            return
        position, speed = robot.joint_positions[self.cart], robot.joint_velocities[self.cart]
        sine, cosine = math.sin(robot.joint_positions[self.pole]), math.cos(robot.joint_positions[self.pole])
        angle, spin, gravity = math.atan2(sine, cosine), robot.joint_velocities[self.pole], norm(robot.base.gravity)
        if abs(angle) < CATCH and abs(spin) < 3.0 and abs(position) < 1.1:
            wanted = balancing(clamp(position - self.cart_position, -0.4, 0.4), speed, angle, spin, gravity)
        else:
            wanted = pumping(position, speed, angle, spin, gravity)
        swing = (gravity * sine - wanted * cosine) / SWING
        force = (CART + POLE) * wanted + POLE * LENGTH / 2 * (swing * cosine - spin**2 * sine)
        command_effort(commands, self.cart, force)
