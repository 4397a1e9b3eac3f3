"""What a learner sees, does and is paid for, written once for any number of worlds."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from sim_core import Batch
from sim_core.description.data import Triple


class Outcome(NamedTuple):
    """Of one step. Each value is one for all the worlds, or one for each."""

    reward: ArrayLike
    ended: ArrayLike = False
    info: Mapping[str, ArrayLike] = {}


class Task(ABC):
    """Arrays have a row for each world of the batch. A single environment is a batch of one."""

    world: ClassVar[str | Path]  # a file, or a shipped world's name
    changes: ClassVar[Mapping[str, Any]] = {}  # to that world's keys, by path
    keeps_plugins: ClassVar[bool] = True  # of that world. One that the user gives always keeps its own.
    period: ClassVar[float] = 0.02  # s from one action to the next
    observation_limit: ClassVar[float] = np.inf  # observations are clipped to this, either way
    # The camera of `render`: its place in the first robot's root link, and its roll, pitch and yaw.
    view: ClassVar[tuple[Triple, Triple]] = (-2.0, 0.0, 1.5), (0.0, 0.5, 0.0)
    action_space: spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary  # of one world

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    def start(self, index: int, random: np.random.Generator) -> None:
        """Set up an episode in `batch.worlds[index]`, which has just been reset."""
        self.start_many(np.array([index]), [random])

    def start_many(self, worlds: NDArray[np.int64], randoms: Sequence[np.random.Generator]) -> None:  # noqa: B027
        """In place of `start`, for all the worlds that have just been reset, each with its own generator."""

    @abstractmethod
    def act(self, actions: NDArray[Any]) -> None:
        """Give the commands that hold for the next period."""

    @abstractmethod
    def observe(self) -> ArrayLike:
        """(worlds, numbers). It may be called again with no step between, so it must change nothing."""

    @abstractmethod
    def judge(self, actions: NDArray[Any]) -> Outcome:
        """Called once after each period."""


def unit_box(size: int) -> spaces.Box:
    return spaces.Box(-1.0, 1.0, (size,), np.float32)
