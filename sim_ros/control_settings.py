"""What a user may set about the clock and snapshots: as options, ROS parameters and launch arguments of the same names.

The launch file reads this on the system's Python, so it imports the standard library only.
"""

from dataclasses import dataclass, fields
from typing import Literal, get_args

from sim_ros.settings import RosError

CONTROL_HELP = {
    "paused": "Start paused, at the first step.",
    "lockstep": "After each joint_states, wait for every robot's next command.",
    "lockstep_robots": "The robots that lockstep waits for, with commas between; empty: all that have a joint.",
    "overrun": "After a late step, catch_up hurries until the clock is on time again; slip gives the time up.",
    "max_lag": "Make the physics wait for topics that fall this many simulated seconds behind it; 0 never does.",
    "priority": "Run the physics under SCHED_FIFO at this priority, 1 to 99; 0 does not.",
    "cpu": "Keep the physics on this CPU; -1 does not.",
    "lock_memory": "Lock the process's memory, so that no page fault delays a step.",
    "from_snapshot": "Start from this snapshot file.",
    "save_snapshot": "Save a snapshot to this new file at the end, and to numbered files beside it on request.",
}
Overrun = Literal["catch_up", "slip"]
WANTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class ControlSettings:
    paused: bool = False
    lockstep: bool = False
    lockstep_robots: str = ""
    overrun: Overrun = "catch_up"
    priority: int = 0
    cpu: int = -1
    lock_memory: bool = False
    from_snapshot: str = ""
    save_snapshot: str = ""
    max_lag: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            kind, given = type(field.default), type(getattr(self, field.name))
            self._require(field.name, given is kind or (kind, given) == (float, int), WANTED[kind])
        self._require("overrun", self.overrun in get_args(Overrun), " or ".join(get_args(Overrun)))
        self._require("max_lag", self.max_lag >= 0, "a number, 0 or above")
        self._require("priority", 0 <= self.priority <= 99, "from 1 to 99, or 0 for none")
        self._require("cpu", self.cpu >= -1, "a CPU's number, or -1 for any")
        self._require("lockstep_robots", self.lockstep or not self.lockstep_robots, "empty without lockstep")

    def _require(self, name: str, valid: bool, wanted: str) -> None:
        if not valid:
            raise RosError(f"{name} is {getattr(self, name)!r}; it must be {wanted}")

    @property
    def awaited_robots(self) -> list[str]:
        return self.lockstep_robots.replace(",", " ").split()
