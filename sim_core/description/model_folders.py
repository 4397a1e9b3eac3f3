"""Finds the folders of Gazebo's models, on this machine only: nothing is downloaded."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from lxml import etree

from .errors import DescriptionError, NotFoundError, ParseError, read_file

PATH_VARIABLES = ("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH")
LEVELS_UP = 4  # from a file: enough for package/models/group/model/model.sdf
FUEL_ADDRESS = re.compile(
    r"https?://[^/]+/+(?:\d+\.\d+/+)?(?P<owner>[^/]+)/+models/+(?P<name>[^/]+)"
    r"(?:/+(?P<version>\d+|tip))?(?:/+files/+(?P<inside>.*))?/*"
)


def variable_folders() -> list[Path]:
    listed = (path for name in PATH_VARIABLES for path in os.environ.get(name, "").split(os.pathsep))
    return [Path(os.path.expanduser(path)) for path in listed if path]


def folders_around(file: Path) -> Iterator[Path]:
    """Where a package that exports its `models` folder keeps the models that this file names."""
    for folder in file.parents[:LEVELS_UP]:
        yield from (folder, folder / "models")
        if os.path.exists(folder / "package.xml"):
            return


def fuel_caches() -> list[Path]:
    chosen = os.environ.get("GZ_FUEL_CACHE_PATH")
    return [Path(chosen)] if chosen else [Path.home() / ".gz" / "fuel", Path.home() / ".ignition" / "fuel"]


def cached_fuel_model(address: re.Match[str]) -> Path | None:
    """gz-fuel-tools keeps server/owner/models/name/version, in lower case. The server has had several names."""
    wanted = [unquote(address[part]).lower() for part in ("owner", "name")]
    versions = [
        folder
        for cache in fuel_caches()
        for folder in cache.glob("*/*/models/*/[0-9]*")
        if folder.name.isdecimal()
        and [unquote(part).lower() for part in folder.parts[-4:-1:2]] == wanted
        and address["version"] in (None, "tip", folder.name)
    ]
    return max(versions, key=lambda folder: int(folder.name), default=None)


def model_file(folder: Path) -> Path:
    """The file that a model's folder stands for: of those in its model.config, that of the newest SDF version."""
    config, name = folder / "model.config", "model.sdf"
    if os.path.isfile(config):
        try:
            root = etree.fromstring(read_file(config, 1).lstrip(), etree.XMLParser(resolve_entities=False))
        except etree.XMLSyntaxError as error:
            raise ParseError(f"{config}:{error.lineno}: broken XML: {error.msg}") from None
        if not (entries := root.findall("sdf")):
            raise DescriptionError(f'{config}: names no file. Add <sdf version="1.9">model.sdf</sdf>.')
        name = (max(entries, key=lambda entry: version_of(entry.get("version", ""))).text or "").strip()
    if not os.path.isfile(folder / name):
        raise NotFoundError(f"{folder} is a folder with no {name}; a model's folder has a model.config that names it")
    return folder / name


def version_of(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,9}", text))
