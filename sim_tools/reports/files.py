"""Files that are either whole or absent, whenever their writer is killed."""

import os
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
