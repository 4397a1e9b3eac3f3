"""Tries a few of a study's worlds before any run.

A path is wrong if no value suits it. A number that is refused only in some runs is those runs' failure.
"""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from sim_core.description import DescriptionError, data
from sim_core.description.errors import Place

from .errors import RunError
from .fitness import check_fit
from .parameters import has_words
from .script import load_function

if TYPE_CHECKING:
    from .study import Study

TRIALS = 24  # runs, spread over the design, of which one must be good
logger = logging.getLogger("grouser")


def _ignored(world: data.World) -> set[str]:
    notes = (*world.notes, *(note for robot in world.robots for note in robot.notes))
    return {note.text for note in notes if note.kind == "ignored"}


def _paths(study: "Study") -> Iterator[tuple[str, Place]]:
    for parameter in study.parameters:
        yield from ((key, study.top / "parameters" / parameter.name) for key in parameter.keys)
    yield from ((key, study.top / "changes" / key) for key in study.keys.changes)


def _blamed(study: "Study", problem: str) -> DescriptionError:
    """At the line of the path that has most in common with the key that the problem names."""

    def likeness(entry: tuple[str, Place]) -> tuple[bool, bool, int]:
        found = [key.split("[")[0] in named for key in entry[0].split(".")]
        return problem.startswith((f"{entry[0]}: ", repr(entry[0]))), found[-1], sum(found)

    named = problem.split(": ")[0].replace("[", ".").split(".")
    path, place = entry = max(_paths(study), key=likeness)
    if not any(likeness(entry)):
        return (study.top / "parameters").error(problem)
    return place.error(problem.removeprefix(f"{path}: ") if place.keys[-1] == path else problem)


def _try(study: "Study", number: int) -> data.World:
    try:
        job = study.job(number, study.top)
        world = study.variants.load(job.changes)
    except DescriptionError as error:
        if str(error).startswith(f"{study.file}:"):
            raise
        raise _blamed(study, str(error).removeprefix(f"{study.variants.file}: ")) from None
    check_fit(job.scenario, job.outputs, world, study.top)
    if job.scenario.script:
        try:
            load_function(job.scenario.script, job.script)
        except RunError as error:
            raise (study.top / "scenario" / "script").error(str(error).removeprefix("script: ")) from None
    return world


def _first_good(study: "Study", numbers: np.ndarray) -> tuple[int, data.World]:
    errors = []
    # Picked at random, since even steps through a grid could all land on one value of a parameter.
    others = np.random.default_rng(0).choice(numbers, min(TRIALS, len(numbers)), replace=False)
    for number in dict.fromkeys([int(numbers[0]), *others.tolist()]):
        try:
            return number, _try(study, number)
        except DescriptionError as error:
            errors.append(error)
    raise errors[0]


def _require_effect(study: "Study", number: int) -> None:
    def content(values: list[object]) -> object:
        changes, scenario = study.edited(study.changes(values))
        return study.variants.edited(changes), scenario

    values = study.values(number)
    for index, parameter in enumerate(study.parameters):
        column = study.design[:, index]
        for code in column[column != column[number]][:1]:
            other = [*values[:index], parameter.value(code), *values[index + 1 :]]
            try:
                is_idle = content(other) == content(values)
            except DescriptionError:
                continue
            if is_idle:
                raise (study.top / "parameters" / parameter.name).error("a later parameter sets the same key; keep one")


def check_study(study: "Study") -> None:
    number, world = _first_good(study, np.arange(len(study.design)))
    _require_effect(study, number)
    ignored = _ignored(world)
    for index, parameter in enumerate(study.parameters):
        for code, value in enumerate(parameter.values):  # a word may be misspelt, or name a file
            if has_words(value) and len(numbers := np.flatnonzero(study.design[:, index] == code)):
                ignored &= _ignored(_first_good(study, numbers)[1])
    varied = [key for parameter in study.parameters for key in parameter.keys]
    for note in sorted(ignored):
        subject = note.split(": ")[0]
        if any(f".{subject}." in f".{key}." for key in varied):
            raise _blamed(study, f"{subject}: would have no effect: {note.removeprefix(f'{subject}: ')}")
        if note not in _ignored(study.variants.world):
            logger.warning(f"ignored: {note}")
