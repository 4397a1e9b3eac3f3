"""From a twist to wheel speeds and steering angles, for every kind of drive.

Under a twist (u, v, w) about the drive's centre, the point (x, y) moves at (u - w y, v + w x). A wheel that steers
points along that velocity, and every wheel rolls at the part of it that lies along its heading.
"""

import math
from dataclasses import dataclass

from sim_core.description import data
from sim_core.description.data import Drive, Wheel

Twist = tuple[float, float, float]  # forward and to the left in m/s, and anticlockwise in rad/s

SLACK = 1e-9  # rad, by which rounding may carry a heading past its limit


@dataclass(frozen=True)
class Plan:
    velocities: dict[str, float]  # by joint
    positions: dict[str, float]  # empty for a twist of zero, which leaves the steering where it is
    twist: Twist  # of the root link, in its own axes, after the steering and velocity limits


def plan_twist(robot: data.Robot, linear: float, lateral: float, angular: float) -> Plan:
    """The commands that come nearest to a twist without passing it. The robot must have a drive."""
    drive = robot.drive
    assert drive is not None
    joints = {joint.name: joint for joint in robot.joints}
    linear, lateral = (min(max(speed, drive.speed_limits[0]), drive.speed_limits[1]) for speed in (linear, lateral))
    angular = min(max(angular, drive.turn_rate_limits[0]), drive.turn_rate_limits[1])
    twist = aim = (linear, lateral if drive.holonomic else 0.0, angular)
    if angular and not drive.holonomic:
        twist, aim = reachable(drive, linear, angular)

    velocities, positions = {}, {}
    for wheel in drive.wheels:
        angle = 0.0
        if (steering := wheel.steering) and any(aim):
            angle = min(max(heading(wheel, aim), steering.lower), steering.upper)
            if not joints[steering.joint].mimic:
                positions[steering.joint] = steering.direction * angle
        if wheel.driven:
            speed = sum(gain * part for gain, part in zip(rolling(wheel, angle), twist, strict=True))
            velocities[wheel.joint] = wheel.direction * speed / wheel.radius

    # Slowing all the wheels alike keeps the curve, which clipping the fastest would not.
    excess = max([1.0, *(abs(speed) / joints[joint].velocity_limit for joint, speed in velocities.items())])
    ahead, left, turn = (part / excess for part in root_twist(drive, twist))
    return Plan({joint: speed / excess for joint, speed in velocities.items()}, positions, (ahead, left, turn))


def root_twist(drive: Drive, twist: Twist) -> Twist:
    """A twist about the drive's centre, as that of the root link."""
    (ahead, left, turn), (x, y) = twist, drive.centre
    return ahead + turn * y, left - turn * x, turn


def rolling(wheel: Wheel, angle: float) -> Twist:
    """The rim speed of a wheel at this heading, for a unit of each part of a twist."""
    # A mecanum wheel grips only along its roller's axis.
    ahead, left = math.cos(angle), math.sin(angle) + wheel.roller
    return ahead, left, wheel.x * left - wheel.y * ahead - (wheel.steering.offset if wheel.steering else 0.0)


def heading(wheel: Wheel, twist: Twist) -> float:
    """Within a quarter turn of straight ahead: past that, the wheel rolls backwards instead of swinging round."""
    ahead, left, turn = twist
    forward, sideways = ahead - turn * wheel.y, left + turn * wheel.x
    return math.atan2(sideways if forward >= 0 else -sideways, abs(forward))


def reachable(drive: Drive, linear: float, angular: float) -> tuple[Twist, Twist]:
    """The twist on the nearest circle that the steering allows, and a twist to steer by, which is never zero.

    The circle's centre is at (0, radius). A wheel at (x, y) then heads at atan(x / (radius - y)), so the radii
    that can be driven end where some wheel meets a limit. A wider circle keeps the speed; a tighter, the turn rate.
    """
    steered = [(wheel, wheel.steering) for wheel in drive.wheels if wheel.steering]
    like_a_car = drive.type in ("ackermann", "bicycle")

    def allowed(radius: float) -> bool:
        return abs(radius) >= drive.least_radius and all(
            steering.lower - SLACK <= heading(wheel, (radius, 0.0, 1.0)) <= steering.upper + SLACK
            and not (like_a_car and abs(radius) <= abs(wheel.y))
            for wheel, steering in steered
        )

    wanted = linear / angular
    if math.isinf(wanted) or allowed(wanted):
        return (linear, 0.0, angular), (linear, 0.0, angular)
    ends = [drive.least_radius, -drive.least_radius]
    for wheel, steering in steered:
        ends += [wheel.y + wheel.x / math.tan(limit) for limit in (steering.lower, steering.upper) if limit]
    side = math.copysign(1.0, wanted if linear else angular)
    radii = [radius for radius in ends if radius * side >= 0 and allowed(radius)]
    if not radii:
        return (linear, 0.0, 0.0), (1.0, 0.0, 0.0)
    radius = min(radii, key=lambda radius: abs(radius - wanted))
    twist = (linear, 0.0, linear / radius) if abs(radius) > abs(wanted) else (angular * radius, 0.0, angular)
    return twist, (radius, 0.0, 1.0)
