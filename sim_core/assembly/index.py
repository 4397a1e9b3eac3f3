"""Where a robot's parts are in the model's tables."""

from dataclasses import dataclass, field


@dataclass
class RobotIndex:
    joints: dict[str, int]  # also into the commands
    links: dict[str, int]  # into the mounts
    coordinates: list[int]  # of its joints, into the positions
    dofs: list[int]  # into the velocities
    sensors: dict[str, int] = field(default_factory=dict)
    imus: dict[str, int] = field(default_factory=dict)
    commands: dict[str, int] = field(default_factory=dict)  # of its joints, then of its commanded forces
    twist: int | None = None  # a kinematic robot's first of three commands
