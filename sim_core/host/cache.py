"""The folder in which slow results are kept between runs."""

import logging
import os
import tempfile
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "grouser"


def read_arrays(entry: Path, *names: str) -> list[NDArray[Any]] | None:
    """None if the file is missing or damaged; a zip archive has a checksum for each member."""
    try:
        with entry.open("rb") as file, np.load(file, allow_pickle=False) as archive:
            if archive.zip.testzip() is not None:  # numpy alone stops short of the checksum if a header is damaged
                return None
            return [archive[name] for name in names]
    except Exception:  # damage shows as any of a dozen errors of zipfile and numpy
        return None


def write_arrays(entry: Path, arrays: Mapping[str, Any], what: str) -> None:
    write_entry(entry, lambda draft: np.savez(draft, **arrays), what)


def write_entry(entry: Path, write: Callable[[Path], object], what: str) -> None:
    """By renaming, so that another process never reads half a file."""
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry.parent) as folder:
            draft = Path(folder) / entry.name
            write(draft)
            draft.replace(entry)
    except OSError as error:
        _warn_once(what, entry.parent, error.strerror)


@cache
def _warn_once(what: str, folder: Path, cause: str | None) -> None:
    logging.getLogger("grouser").warning(
        "%s cannot be kept in %s (%s); set XDG_CACHE_HOME to a writable folder.", what, folder, cause
    )
