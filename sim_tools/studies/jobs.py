"""What passes between a study and its workers, and what ends a study or one of its runs."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from sim_core.description import DescriptionError, data
from sim_tools.common import driving

from .outputs import Output, Value
from .schema import Scenario

FAILED = "failed"
Digests = dict[Path, str]


class StudyError(DescriptionError):
    """The study cannot go on. What it has stored stays good."""


class RunError(Exception):
    """A run failed. The message opens with the kind of failure, before a colon."""


class Outcome(NamedTuple):
    ending: str
    cause: str = ""  # of a failure: its kind, a colon, and what happened
    outputs: tuple[Value, ...] = ()


class NeedsWorld(NamedTuple):
    """The answer of a worker that does not see the study's files as they were at the start."""


Answer = Outcome | NeedsWorld


@dataclass(frozen=True)
class Job:
    number: int
    seed: int
    scenario: Scenario
    outputs: tuple[Output, ...]
    script: bytes
    world_file: Path
    changes: dict[str, Any]
    files: Digests  # all that the world is made from
    world: data.World | None = None  # made already, for a worker without those


def refused(error: DescriptionError, world_file: Path) -> Outcome:
    """The cause reads the same wherever the files lie."""
    text = str(error).removeprefix(f"{world_file}: ").replace(f"{world_file.parent}{os.sep}", "")
    return Outcome(FAILED, f"refused: {text}")


@lru_cache(maxsize=4096)
def _digest(file: Path, _version: tuple[int, int]) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def digests_of(files: Iterable[Path]) -> Digests:
    """Those that cannot be read are left out."""
    readable = (file for file in files if os.path.isfile(file) and os.access(file, os.R_OK))
    return {file: _digest(file, (file.stat().st_size, file.stat().st_ctime_ns)) for file in readable}


@cache
def engine_digest() -> str:
    """Of the code that decides a run's result. A version number would not tell two checkouts apart."""
    here = Path(__file__).parent
    files = [*sorted(here.parents[1].glob("sim_core/**/*.py")), *sorted(here.glob("*.py")), Path(driving.__file__)]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
