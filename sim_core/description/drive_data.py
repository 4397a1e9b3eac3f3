"""How a robot turns a twist into joint commands, as plain data. x is forward, y is left, and a heading is about z."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

DriveType = Literal["differential", "ackermann", "corner_steering", "mecanum", "tracked", "unicycle", "bicycle"]


@dataclass(frozen=True)
class Steering:
    joint: str
    direction: float  # +1 if a positive joint position turns the wheel to the left, otherwise -1
    lower: float  # the least and the greatest heading
    upper: float
    offset: float = 0.0  # of the wheel to the left of the steering axis, when it points ahead


@dataclass(frozen=True)
class Wheel:
    """A wheel or a sprocket."""

    joint: str
    radius: float
    direction: float  # +1 if a positive joint velocity rolls the robot along its +x, otherwise -1
    x: float = 0.0  # from the drive's centre to the wheel or, if it steers, to its steering axis
    y: float = 0.0
    steering: Steering | None = None
    roller: float = 0.0  # mecanum: the axis of the roller on the ground is (1, roller, 0)
    driven: bool = True


@dataclass(frozen=True)
class Drive:
    type: DriveType
    wheels: tuple[Wheel, ...]  # a kinematic robot may have none
    centre: tuple[float, float] = (0.0, 0.0)  # the point that a twist is about, in the root link's frame
    holonomic: bool = False  # can also move sideways
    least_radius: float = 0.0  # of the centre's path, whatever the steering allows
    speed_limits: tuple[float, float] = (-math.inf, math.inf)  # m/s, of a twist that is commanded, ahead and sideways
    turn_rate_limits: tuple[float, float] = (-math.inf, math.inf)  # rad/s

    @property
    def left(self) -> tuple[Wheel, ...]:
        return tuple(wheel for wheel in self.wheels if wheel.y > 0)

    @property
    def right(self) -> tuple[Wheel, ...]:
        return tuple(wheel for wheel in self.wheels if wheel.y < 0)

    @property
    def separation(self) -> float:
        """Between the sides, after any multiplier. Zero without a wheel on each."""
        if not (self.left and self.right):
            return 0.0
        return fmean(wheel.y for wheel in self.left) - fmean(wheel.y for wheel in self.right)

    @property
    def joints(self) -> set[str]:
        """Those that a twist commands."""
        steering = {wheel.steering.joint for wheel in self.wheels if wheel.steering}
        return steering | {wheel.joint for wheel in self.wheels if wheel.driven}


@dataclass(frozen=True)
class Track:
    """A belt that runs round a link's collision shapes, at the rim speed of a sprocket on the same rigid body."""

    link: str
    joint: str  # the sprocket's
    radius: float
