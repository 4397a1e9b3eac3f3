"""A user's Python function in a scenario, and what it is given."""

import math
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from sim_core.description.errors import suggest
from sim_core.errors import SimulationError

from .design import label_of
from .jobs import RunError
from .schema import Script

if TYPE_CHECKING:
    from sim_core.api.entity import Object
    from sim_core.api.robot import Robot
    from sim_core.api.simulation import Simulation

MODULE = "grouser_study_script"


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(part) for key, part in value.items()}
    if isinstance(value, list):
        return [_typed(part) for part in value]
    return None if value is None else {"true": True, "false": False}.get(value.lower(), label_of(value))


class Run:
    def __init__(self, simulation: "Simulation", body: "Robot | Object", keys: Script, seed: tuple[int, int]) -> None:
        self.simulation, self.body = simulation, body
        self.arguments: dict[str, Any] = _typed(keys.arguments)
        self.random = np.random.default_rng(seed)
        self.memory: dict[str, Any] = {}
        self.ending: str | None = None  # set at the last call
        self.recorded: dict[str, bool | float] = {}
        self._records = keys.records

    @property
    def time(self) -> float:
        return self.simulation.time

    def record(self, name: str, value: bool | float) -> None:
        """The value holds until it is recorded again."""
        if name not in self._records:
            raise ValueError(f"{name!r} is not among the script's `records`. {suggest(name, self._records)}")
        if not math.isfinite(value):
            raise ValueError(f"{name} is {value}")
        self.recorded[name] = bool(value) if isinstance(value, bool | np.bool_) else float(value)

    def stop(self, ending: str = "stopped") -> None:
        if ending == "failed":
            raise ValueError("a run fails by raising an exception, not by that ending")
        self.ending = str(ending)


@contextmanager
def blaming(script: Script) -> Iterator[None]:
    try:
        yield
    except SimulationError:
        raise
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == script.file]
        place = f"{script.file}:{lines[-1]}" if lines else script.file
        raise RunError(f"script: {place}: {type(error).__name__}: {error}") from None


def load_function(script: Script, source: bytes) -> Callable[[Run], object]:
    """The file is run afresh each time, so that nothing in it carries over from another run."""
    module = sys.modules[MODULE] = ModuleType(MODULE)  # a dataclass looks its module up
    with blaming(script):
        exec(compile(source, script.file, "exec"), vars(module))
    functions = {name: value for name, value in vars(module).items() if callable(value)}
    if script.function not in functions:
        raise RunError(
            f"script: {script.file} has no function {script.function!r}. {suggest(script.function, functions)}"
        )
    return functions[script.function]
