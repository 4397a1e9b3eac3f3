"""A description as JSON and arrays, and back. It then needs none of its files but those of meshes' looks."""

import logging
import zlib
from dataclasses import fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from sim_core.description import data
from sim_core.snapshot.file import Arrays

logger = logging.getLogger("grouser")

PACKAGE = "sim_core.description."  # no class from elsewhere is written or made


def _checksum(file: Path) -> int | None:
    try:
        return zlib.crc32(file.read_bytes())
    except OSError:
        return None


class Flattener:
    def __init__(self) -> None:
        self.arrays: Arrays = {}
        self.files: dict[str, int | None] = {}  # of meshes and textures, with their checksums

    def flatten(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            self.arrays[name := str(len(self.arrays))] = value
            return {"array": name}
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Path):
            return {"path": str(value.absolute())}
        if isinstance(value, data.Geometry):
            named = {str(file.absolute()) for file in (value.file, value.texture) if file}
            self.files |= {name: _checksum(Path(name)) for name in sorted(named - self.files.keys())}
        if is_dataclass(value) or hasattr(value, "_fields"):
            names = [field.name for field in fields(value)] if is_dataclass(value) else value._fields
            kind = f"{type(value).__module__.removeprefix(PACKAGE)}.{type(value).__name__}"
            return {"class": kind, "fields": {name: self.flatten(getattr(value, name)) for name in names}}
        if isinstance(value, dict):
            return {"pairs": self.flatten(tuple(value.items()))}
        return [self.flatten(item) for item in value] if isinstance(value, tuple | list) else value


class Builder:
    """It warns of each file that has gone or changed, and leaves out what only a file that has gone could show."""

    def __init__(self) -> None:
        self._gone: dict[Path, bool] = {}

    def look_for(self, files: dict[str, int | None]) -> None:
        for name, recorded in files.items():
            if (file := Path(name)) not in self._gone:
                self._gone[file] = (present := _checksum(file)) is None
                if present != recorded:
                    logger.warning(
                        "%s has %s since the recording. The motion is as it was, but the viewer and cameras %s.",
                        *(
                            (file, "gone", "do without it")
                            if present is None
                            else (file, "changed", "show the new one")
                        ),
                    )

    def build(self, value: Any, arrays: Arrays) -> Any:
        if isinstance(value, list):
            return tuple(self.build(item, arrays) for item in value)
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return arrays[value["array"]]
        if "path" in value:
            return None if self._gone.get(file := Path(value["path"])) else file
        if "pairs" in value:
            return dict(self.build(value["pairs"], arrays))
        module, _, name = value["class"].rpartition(".")
        kind = getattr(import_module(PACKAGE + module), name)
        if not (kind.__module__.startswith(PACKAGE) and (hasattr(kind, "_fields") or is_dataclass(kind))):
            raise TypeError(f"{value['class']} is no part of a description")
        given = {key: self.build(item, arrays) for key, item in value["fields"].items()}
        if "visuals" in given:
            given["visuals"] = tuple(shape for shape in given["visuals"] if _has_form(shape))
        return kind(**given)


def _has_form(shape: data.Geometry) -> bool:
    return shape.kind != "mesh" or any(form is not None for form in (shape.file, shape.hull, shape.triangles))
