"""The command topics of plug-ins, Gazebo's and users' own, as plain data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

STOCK = "stock:"  # starts the `source` of a built-in part, and is followed by its module in `rigid.stock`
PROGRESS = "_progress"  # ends the topic on which gz-sim reports how far a trajectory has come
BOOL, EMPTY, FLOAT = "std_msgs/msg/Bool", "std_msgs/msg/Empty", "std_msgs/msg/Float64"
TWIST = "geometry_msgs/msg/Twist"
TWIST_FIELDS = tuple(f"{vector}.{axis}" for vector in ("linear", "angular") for axis in "xyz")
Term = Literal["position", "velocity", "effort"]


@dataclass(frozen=True)
class Input:
    """Where the numbers of a topic's messages go: to a part's `inputs`, or to the motors of joints.

    Several may share a topic. Each number is held until the next message.
    """

    topic: str  # under the robot's namespace; also its name in Python
    message: str  # the ROS type, such as std_msgs/msg/Float64
    fields: tuple[str | float, ...]  # each a path such as "linear.x" or "data.2", or a number that any message sets
    part: str = ""  # the name of one of the robot's plug-ins
    first: int = 0  # where the first field goes among that part's inputs
    joints: tuple[str, ...] = ()  # in place of a part: each is commanded the one field
    term: Term = "position"
    start: float | None = None  # the joints' command until the first message; None: they keep what they have
    # For a JointTrajectory, which has no fields: how its points are timed. `term` is then the first that is commanded.
    trajectory: Literal["", "goals", "poses"] = ""
    scale: float = 1.0  # by which each field is multiplied
    timeout: float | None = None  # s, after which the joints' velocity counts as zero
    range: tuple[float, float] | None = None  # of its field. A twist is limited to it, and any other refused.
    unit: str = ""
    hint: str = ""  # what it does, for the viewer

    @property
    def is_button(self) -> bool:
        """Of a user's plug-in, whose number counts the messages."""
        return self.message == EMPTY and not self.fields


def fields_by_topic(inputs: Iterable[Input]) -> dict[str, tuple[str, ...]]:
    """Those that are read from each topic's messages."""
    fields: dict[str, dict[str, None]] = {}
    for each in inputs:
        fields.setdefault(each.topic, {}).update((field, None) for field in each.fields if isinstance(field, str))
    return {topic: tuple(names) for topic, names in fields.items()}
