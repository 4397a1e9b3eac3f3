"""Files that are either whole or absent, whenever their writer is killed."""

import os
from collections.abc import Sequence
from pathlib import Path


def write_whole(path: Path, text: str) -> None:
    """A link, a pipe or a device is written through, and not replaced."""
    content = text.encode(errors="backslashreplace")
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    partial.replace(path)


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Before any work is done: each output can be written, and would replace neither an input nor another output."""
    taken = {file.resolve() for file in inputs if file}
    for file in filter(None, outputs):
        if file.resolve() in taken:
            raise OSError(f"{file}: this command also reads or writes it, so it would be lost. Choose another name")
        if file.is_dir() or not file.parent.is_dir():
            raise OSError(f"{file}: cannot be written: {'it is a folder' if file.is_dir() else 'no such folder'}")
        taken.add(file.resolve())
