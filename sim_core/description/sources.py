"""Which files a description is made from."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_noted: ContextVar[dict[Path, None] | None] = ContextVar("noted", default=None)


def noted(file: Path) -> Path:
    if (files := _noted.get()) is not None:
        files[file.absolute()] = None
    return file


@contextmanager
def noting_files() -> Iterator[dict[Path, None]]:
    """The keys are the files that this thread reads or locates meanwhile, in that order."""
    files: dict[Path, None] = {}
    token = _noted.set(files)
    try:
        yield files
    finally:
        _noted.reset(token)
