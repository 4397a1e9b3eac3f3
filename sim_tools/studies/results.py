"""A study's results as they are stored: all that its table and its report are made from."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from .design import Label
from .jobs import FAILED
from .schema import Method

FORMAT = 1


class StoredParameter(BaseModel):
    name: str
    keys: tuple[str, ...]
    description: str
    levels: tuple[Label, ...]  # none for a distribution
    logarithmic: bool

    @property
    def has_words(self) -> bool:
        return any(isinstance(level, str) for level in self.levels)


class StoredOutput(BaseModel):
    name: str
    unit: str

    @property
    def heading(self) -> str:
        return f"{self.name} [{self.unit}]" if self.unit else self.name


class Header(BaseModel):
    format: int
    study: str  # its file's name
    title: str
    world: str
    method: Method
    second_order: bool
    samples: int | None
    seed: int
    confidence: float
    runs: int
    parameters: tuple[StoredParameter, ...]
    outputs: tuple[StoredOutput, ...]
    keys: dict[str, Any]  # those of the study's file that decide the runs
    files: tuple[tuple[str, str], ...]  # the name and the SHA-256 of every other file that does
    engine: str


class Record(NamedTuple):
    run: int
    values: tuple[Label, ...]
    ending: str
    cause: str
    outputs: tuple[bool | int | float | None, ...]  # none for a run that failed


@dataclass(frozen=True)
class Results:
    header: Header
    records: dict[int, Record]  # by run; all of them, once the study has finished

    @property
    def failures(self) -> list[Record]:
        return sorted(record for record in self.records.values() if record.ending == FAILED)

    def output(self, index: int) -> NDArray[np.float64]:
        """By run; NaN where it failed, is still to come, or gave no value."""
        values = np.full(self.header.runs, np.nan)
        for record in self.records.values():
            if record.outputs and record.outputs[index] is not None:
                values[record.run] = record.outputs[index]
        return values

    def is_yes_or_no(self, index: int) -> bool:
        kinds = {type(record.outputs[index]) for record in self.records.values() if record.outputs}
        return kinds - {type(None)} == {bool}

    def parameter(self, index: int) -> NDArray[np.float64]:
        """By run: the value drawn, or its place among the levels. NaN for a run that is still to come."""
        places = {level: place for place, level in enumerate(self.header.parameters[index].levels)}
        values = np.full(self.header.runs, np.nan)
        for record in self.records.values():
            values[record.run] = places[record.values[index]] if places else record.values[index]
        return values
