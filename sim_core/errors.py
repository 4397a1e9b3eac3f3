"""What a simulation raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class SimulationError(RuntimeError):
    """A step failed. The simulation holds the last good state."""


class CommandError(ValueError):
    """A command or a state was refused. No part of it was applied."""


def unknown_name(owner: str, kind: str, name: object, known: Iterable[str]) -> str:
    nearest = get_close_matches(str(name), list(known), n=1, cutoff=0.0)
    return f"{owner} has no {kind} {name!r}" + (f"; the nearest is {nearest[0]!r}" if nearest else "")
