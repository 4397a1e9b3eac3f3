"""The process in which runs are simulated, one after another. Whatever a run does to it, the study goes on."""

import logging
import math
import os
import threading
import time
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path

from sim_core.description import DescriptionError, data
from sim_core.description.errors import Place, noting_files
from sim_core.description.world.variants import Variants
from sim_core.errors import SimulationError
from sim_core.jit.stages import load_stages

from .checks import check_scenario
from .jobs import FAILED, Answer, Job, NeedsWorld, Outcome, RunError, digests_of, refused
from .play import Play

IDLE_SECONDS = 120.0  # after which a worker leaves, since a cluster's outlives a study that was killed
MOST_CAUSE = 1000  # characters


@lru_cache(maxsize=1)
def _variants(file: Path, digests: tuple[tuple[Path, str], ...]) -> Variants | None:
    """None if the world's packages are not found here, or are other ones."""
    try:
        with noting_files() as files:
            variants = Variants(file)
    except DescriptionError:
        return None
    return variants if digests_of(files).items() <= set(digests) else None


def _own_world(job: Job) -> data.World | None:
    if digests_of(job.files) != job.files:
        return None
    variants = _variants(job.world_file, tuple(job.files.items()))
    return variants.load(job.changes) if variants else None


def perform(job: Job) -> Answer:
    try:
        if (world := job.world or _own_world(job)) is None:
            return NeedsWorld()
        body = check_scenario(job.scenario, job.outputs, world, Place(job.world_file))
        outcome = Play(job, world, body.name).to_the_end()
        for output, value in zip(job.outputs, outcome.outputs, strict=True):
            if value is not None and not math.isfinite(value):
                raise SimulationError(f"{output.name} is {value}")
        return outcome
    except DescriptionError as error:
        return refused(error, job.world_file)
    except RunError as error:
        cause = str(error)
    except SimulationError as error:
        cause = f"diverged: {error}"
    except Exception as error:  # one run's surprise must not cost the others
        cause = f"error: {type(error).__name__}: {error}"
    return Outcome(FAILED, " ".join(cause.split())[:MOST_CAUSE])


def _follow(parent: int) -> None:
    """A parent that is killed cannot end its workers."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def serve(descriptor: int, parent: int) -> None:
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    load_stages()
    logging.getLogger("grouser").setLevel(logging.ERROR)  # a run's troubles go into the table
    connection = Connection(descriptor)
    try:
        connection.send(None)
        while connection.poll(IDLE_SECONDS):
            connection.send(perform(connection.recv()))
    except (EOFError, ConnectionError):
        pass
