"""Plain data for slip compliance."""

from dataclasses import dataclass

MOST_SLIP = 1e6  # m/s/N; at which a surface has no grip to speak of


@dataclass(frozen=True)
class Slip:
    """The speed at which a surface creeps, over the force on it, in m/s/N."""

    along: float = 0.0  # its material's friction direction
    across: float = 0.0
    follows_spin: bool = False  # if so, those are for each rad/s of the joint that turns it
    bends: bool = False  # of a drive's belt: whether on rigid ground it runs round the centre of the drive's turn


def slip_of(slip1: float, slip2: float) -> Slip | None:
    """Of a surface's tags. Gazebo's editors write zeros where nothing was chosen."""
    along, across = (min(max(slip, 0.0), MOST_SLIP) for slip in (slip1, slip2))
    return Slip(along, across) if along or across else None
