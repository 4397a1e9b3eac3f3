"""The true pose and velocity of a link, as Gazebo's plug-ins report them. Only those give a robot this sensor."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from ..data import Floats, Sensor


@dataclass(frozen=True, eq=False)
class Odometry(Sensor):
    type = "odometry"

    frames: tuple[str, str] = ("odom", "")  # that its pose is in, and that it is of
    gazebo_frames: tuple[str, str] | None = None  # likewise, as in `gazebo_names`; None: the same
    # Of its velocities: its own, those of the frame that its pose is in, or its heading's, with no climb, roll or pitch
    axes: Literal["own", "fixed", "heading"] = "own"
    flat: bool = False  # whether its height is given as zero
    reference: str | None = None  # the link that its pose is relative to; None: the world
    shift: Floats = field(default_factory=lambda: np.eye(4))  # added to its position, and applied after its rotation
    noise: float = 0.0  # standard deviation of each velocity
    variances: tuple[float, ...] = (0.0,) * 6  # that it claims, of its pose and again of its velocities
    covariance_topic: str | None = None  # if they have a topic of their own
    tf_topic: str | None = None  # on which its pose also goes as a transform, in a run that has Gazebo's names
    replaces_wheels: bool = False  # whether the robot's odometry and its transform are this one's

    def with_topics(self, rename: Callable[[str | None], str | None]) -> Sensor:
        return replace(
            self,
            topic=rename(self.topic),
            covariance_topic=rename(self.covariance_topic),
            tf_topic=rename(self.tf_topic),
        )

    def summary(self) -> list[str]:
        return [f"the true pose in {self.frames[0]}", *([f"noise {self.noise:g}"] if self.noise else [])]
