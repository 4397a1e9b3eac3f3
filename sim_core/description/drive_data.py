"""How a robot turns a twist into joint commands, as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Wheel:
    joint: str
    radius: float
    direction: float  # +1 if a positive joint velocity rolls the robot along its +x, otherwise -1


@dataclass(frozen=True)
class DifferentialDrive:
    left: tuple[Wheel, ...]
    right: tuple[Wheel, ...]
    separation: float  # between the sides, after any multiplier


@dataclass(frozen=True)
class Track:
    """A belt that runs round a link's collision shapes, at the rim speed of a sprocket on the same rigid body."""

    link: str
    joint: str  # the sprocket's
    radius: float


Drive = DifferentialDrive
