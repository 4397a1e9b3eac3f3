"""A journal, read back. A chapter is a stretch of steps with no spawn, reset or other change between them."""

import logging
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from sim_core.description import data
from sim_core.description.data import Floats
from sim_core.errors import RecordingError
from sim_core.replay.descriptions import Builder
from sim_core.replay.inputs import ROW
from sim_core.replay.records import FILE_NAME, Kind, Record, read_records
from sim_core.rigid.model.declared import Arrays

logger = logging.getLogger("grouser")


@dataclass(eq=False)
class Chapter:
    """It starts from its snapshot. With none, it goes on from the last chapter or from the world as it is loaded."""

    world: data.World
    first_step: int
    start: int  # how many steps the run had taken by then
    snapshot: Record | None
    moved: Arrays  # tables of the state
    batches: list[Floats] = field(default_factory=list)  # of rows of inputs
    checks: dict[int, int] = field(default_factory=dict)  # a checksum for the step of each frame
    states: dict[int, Floats] = field(default_factory=dict)  # positions and velocities at some of those

    @property
    def last_step(self) -> int:
        return next(reversed(self.checks), self.first_step)

    @property
    def end(self) -> int:
        return self.start + self.last_step - self.first_step

    def inputs(self) -> Floats:
        return np.vstack([np.empty((0, ROW)), *self.batches])


class Contents:
    def __init__(self, folder: Path) -> None:
        self.path = path = _find_journal(folder)
        self.chapters: list[Chapter] = []
        self.soil: int | None = None  # its checksum at the end; None if the journal is cut short
        self._builder, self._entities = Builder(), list[data.Robot | data.Object]()
        self._snapshot: Record | None = None
        try:
            for record in read_records(path):
                self._take(record)
        except RecordingError:
            raise
        except OSError as error:
            raise RecordingError(f"{path}: cannot be read: {error.strerror}") from None
        except (AttributeError, EOFError, ImportError, LookupError, TypeError, ValueError, zlib.error) as error:
            raise RecordingError(
                f"{path}: holds what this Grouser does not know ({error}). Replay it with the release that recorded it."
            ) from None
        if not self.chapters:
            raise RecordingError(
                f"{path}: is damaged or cut short before the end of its world, so nothing can be shown"
            )
        if self.soil is None:
            seconds = self.chapters[-1].end * self._world.timestep
            logger.warning(
                "%s is cut short or damaged, or is still being written. Its first %g s can be read.", path, seconds
            )

    def _take(self, record: Record) -> None:
        if record.kind == Kind.SNAPSHOT:  # large, so it is opened only when it is needed
            self._snapshot = record
            return
        head, arrays = record.open()
        if record.kind == Kind.ENTITIES:
            self._builder.look_for(head["files"])
            self._entities += self._builder.build(head["entities"], data.Robot | data.Object, arrays)
            if head["world"] is not None:
                self._world: data.World = self._builder.build(head["world"], data.World, arrays)
        elif record.kind == Kind.CHAPTER:
            self._begin_chapter(head, arrays)
        elif record.kind == Kind.STEPS:
            chapter = self.chapters[-1]
            chapter.batches.append(arrays.pop("inputs").reshape(-1, ROW))
            chapter.checks.update(arrays.pop("checks").tolist())
            chapter.states |= {int(step): state for step, state in arrays.items()}
        else:
            self.soil = head["soil"]

    def _begin_chapter(self, head: dict[str, Any], moved: Arrays) -> None:
        entities = [self._entities[number] for number in head["entities"]]
        robots = tuple(entity for entity in entities if isinstance(entity, data.Robot))
        objects = tuple(entity for entity in entities if isinstance(entity, data.Object))
        if (robots, objects) != (self._world.robots, self._world.objects):
            self._world = replace(self._world, robots=robots, objects=objects)
        start = self.chapters[-1].end if self.chapters else 0
        self.chapters.append(Chapter(self._world, head["step"], start, self._snapshot, moved))
        self._snapshot = None


def _find_journal(given: Path) -> Path:
    if not given.exists():
        raise RecordingError(f"{given}: there is no such recording. `grouser run --record DIR` makes one.")
    folder = given.parent if given.is_file() and given.suffix in (".mcap", ".yaml", ".journal") else given
    if (folder / FILE_NAME).is_file():
        return folder / FILE_NAME
    if (folder / "metadata.yaml").is_file():
        raise RecordingError(
            f"{folder}: is a bag with no {FILE_NAME}, which `grouser run --record` writes and a replay needs. "
            "`ros2 bag play` plays its topics."
        )
    raise RecordingError(f"{given}: is not a recording. Give the folder that `grouser run --record` made.")
