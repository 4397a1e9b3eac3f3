"""The addresses of Gazebo Fuel's models and worlds, and the cache in which gz-fuel-tools keeps them."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from ..errors import DescriptionError, read_file

ADDRESS = re.compile(
    r"(?P<server>https?://[^/\s]+)/+(?:(?P<api>\d+\.\d+)/+)?(?P<owner>[^/]+)/+(?P<kind>models|worlds)/+(?P<name>[^/]+)"
    r"(?:/+(?P<version>\d{1,9}|tip))?(?:/+files/+(?P<inside>.*))?/*"
)

DEPENDENCY = re.compile(r'<uri>\s*(https?://[^<]+)</uri>|\buri:\s*"(https?://[^"]+)"')


class Resource(NamedTuple):
    """A model or a world, with its owner and name as they were written."""

    server: str
    api: str
    owner: str
    kind: str
    name: str
    version: str  # a number, or tip for the newest

    @property
    def address(self) -> str:
        return "/".join(self[:5]) + ("" if self.version == "tip" else f"/{self.version}")

    def cached(self) -> Path | None:
        """From any server, since Fuel's has had several names."""
        found = (folder for cache in caches() for folder in _versions(cache, self.kind, self.name))
        own = (each for each in found if _same(each.parts[-4], self.owner) and self.version in ("tip", each.name))
        return max(own, key=lambda folder: int(folder.name), default=None)

    def folder(self) -> Path:
        """Where gz-fuel-tools would keep its versions."""
        host = self.server.partition("://")[2].replace(":", "%3A").replace("@", "%40")
        return caches()[0] / host / self.owner.lower() / self.kind / self.name.lower()


def parse_address(text: str) -> tuple[Resource, str] | None:
    """With the path of the file inside it, if it names one."""
    if not (match := ADDRESS.fullmatch(text.strip())):
        return None
    server, api, owner, kind, name, version, inside = match.groups()
    version = str(int(version)) if version and version != "tip" and int(version) else "tip"
    return Resource(server, api or "1.0", owner, kind, name, version), unquote(inside or "")


def caches() -> list[Path]:
    chosen = os.environ.get("GZ_FUEL_CACHE_PATH")
    return [Path(chosen)] if chosen else [Path.home() / ".gz" / "fuel", Path.home() / ".ignition" / "fuel"]


def _same(first: str, second: str) -> bool:
    return unquote(first).lower() == unquote(second).lower()


def _versions(cache: Path, kind: str, name: str) -> list[Path]:
    """Gazebo leaves a folder with nothing but the archive, or nothing at all, when it is interrupted."""
    named = (folder for folder in cache.glob(f"*/*/{kind}/*") if _same(folder.name, name))
    return [
        version
        for folder in named
        for version in folder.glob("[0-9]*")
        if version.name.isdecimal() and any(file.suffix != ".zip" for file in version.glob("*"))
    ]


def dependency(model: Path, name: str) -> Resource | None:
    """The one of that name among those that a model's folder declares."""
    for file in (model / "metadata.pbtxt", model / "model.config"):
        with suppress(DescriptionError):
            for match in DEPENDENCY.finditer(read_file(file, 1).decode(errors="replace")):
                if (parsed := parse_address(match[1] or match[2])) and _same(parsed[0].name, name):
                    return parsed[0]
    return None


def folders_for(file: Path, name: str) -> list[Path]:
    """What a file in the cache may mean by model://NAME: a model that its own depends on, or else its own."""
    tops = [Path(os.path.abspath(cache)) for cache in caches()]
    for own in file.parents[:-5]:
        if own.parents[4] in tops:
            other = dependency(own, name)
            return list(filter(None, [other and other.cached(), own]))
    return []
