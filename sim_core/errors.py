"""What a simulation raises."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Real
from typing import Any

LARGEST_VALUE = 1e12  # of a command or a state; beyond it the solver's products could overflow


class SimulationError(RuntimeError):
    """A step failed. The simulation holds the last good state."""


class CommandError(ValueError):
    """A command or a state was refused. No part of it was applied."""


class SnapshotError(ValueError):
    """A snapshot cannot be read or written, or belongs to another world."""


class RecordingError(ValueError):
    """A run's journal cannot be written or read."""


class SchedulingError(RuntimeError):
    """The system refused a real-time setting. The message says what to grant."""


def unknown_name(owner: str, kind: str, name: object, known: Iterable[str]) -> str:
    nearest = get_close_matches(str(name), list(known), n=1, cutoff=0.0)
    return f"{owner} has no {kind} {name!r}" + (f"; the nearest is {nearest[0]!r}" if nearest else "")


def checked_number(value: object, meaning: str) -> float:
    if not isinstance(value, float | Real) or not abs(value if type(value) is int else float(value)) <= LARGEST_VALUE:
        shown = value if isinstance(value, Real) else repr(value)
        raise CommandError(f"{meaning} is {shown}; give a finite number no larger than {LARGEST_VALUE:g}")
    return float(value)


def checked_vector(values: Any, meaning: str, length: int = 3) -> list[float]:
    if not isinstance(values, Iterable) or len(parts := list(values)) != length:
        raise CommandError(f"{meaning} is {values}; give {length} numbers")
    return [checked_number(part, f"a part of {meaning}") for part in parts]
