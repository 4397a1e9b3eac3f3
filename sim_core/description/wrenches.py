"""gz-sim's ApplyLinkWrench, as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PersistentWrench:
    """In the world's axes, at a link's origin. It acts from when that link is in the world."""

    target: str  # a model, a link, or model::link
    force: tuple[float, ...]  # N
    torque: tuple[float, ...]  # N m


@dataclass(frozen=True)
class LinkWrenches:
    topics: tuple[str, ...]  # for a wrench that lasts one step, for one that persists, and for clearing those
    gazebo_topics: tuple[str, ...]  # the same, as Gazebo names them
    persistent: tuple[PersistentWrench, ...] = ()
