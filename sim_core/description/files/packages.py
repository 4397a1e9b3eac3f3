"""Finds ROS packages, Gazebo models, and the files that descriptions name, with or without ROS.

Only this machine is searched: nothing is downloaded.
"""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice, takewhile
from pathlib import Path
from urllib.parse import unquote

from ..errors import DescriptionError, NotFoundError, ParseError, noted, read_file, some
from . import fuel
from .resource_paths import PACKAGE_INDEX, exports_of, installed_exports, variable_folders
from .xml_file import parse_xml

SEARCH_DEPTH = 4  # folders below a package path: enough for workspace/src/repository/group/package
IGNORE_MARKERS = ("COLCON_IGNORE", "AMENT_IGNORE", "CATKIN_IGNORE")
LEVELS_UP = 4  # from a file: enough for package/models/group/model/model.sdf
DESCRIPTION_FOLDERS = ("urdf", "urdfs", "robots", "xacro", "cfg")  # which stand beside a package's meshes
MOST_FOLDERS = 1000  # searched for files that have moved


def own_share() -> Path:
    """The folder that holds Grouser's urdf/ and worlds/: share/grouser of the install, or the checkout."""
    top = Path(__file__).resolve().parents[3]
    candidates = [top, *(prefix / "share" / "grouser" for prefix in (top, *top.parents))]
    return next((folder for folder in candidates if package_name(folder) == "grouser"), top)


def package_name(folder: Path) -> str | None:
    try:
        return (parse_xml((folder / "package.xml").read_bytes(), folder).findtext("name") or "").strip()
    except (OSError, ParseError):
        return None


def search(folder: Path, name: str, depth: int) -> Path | None:
    """The package at or below a folder, shallowest first. Failing that, a folder of that name."""
    level = [folder]
    unlisted = None
    for remaining in range(depth, -1, -1):
        below: list[Path] = []
        for candidate in level:
            declared = package_name(candidate)
            if declared == name:
                return candidate
            if candidate.name == name and os.path.isdir(candidate):
                unlisted = unlisted or candidate
            if declared is None and remaining:
                below.extend(subfolders(candidate))
        level = below
    return unlisted


def packages_below(folder: Path, depth: int) -> Iterator[Path]:
    if os.path.exists(folder / "package.xml"):
        yield folder
    elif depth:
        for child in subfolders(folder):
            yield from packages_below(child, depth - 1)


def children(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def subfolders(folder: Path) -> list[Path]:
    return [
        child
        for child in filter(os.path.isdir, children(folder))
        if not child.name.startswith(".") and not any(os.path.exists(child / marker) for marker in IGNORE_MARKERS)
    ]


def folders_below(folder: Path, depth: int) -> Iterator[Path]:
    """Itself, and then shallowest first."""
    waiting = deque([(folder, 1)])
    yield folder
    while waiting and waiting[0][1] < depth:
        parent, level = waiting.popleft()
        below = subfolders(parent)
        yield from below
        waiting += ((child, level + 1) for child in below)


class Packages:
    """Looks in `paths`, then around each of the `files`, then in the ament index and at Grouser itself.

    Last come folders that have the package's name, though nothing declares it.
    """

    def __init__(self, paths: Sequence[Path] = (), files: Sequence[Path] = ()) -> None:
        self.paths = tuple(paths)
        self.files = tuple(Path(os.path.abspath(file)) for file in files)
        self.found: dict[str, Path | None] = {}
        self.models: dict[str, Path] = {}

    def around(self, file: Path) -> "Packages":
        return Packages(self.paths, (file, *self.files))

    def find(self, name: str) -> Path:
        if name not in self.found:
            self.found[name] = next(filter(None, self.matches(name)), None)
        if folder := self.found[name]:
            return folder
        places = dict.fromkeys(str(folder) for folder, _ in self.folders())
        prefixes = os.environ.get("AMENT_PREFIX_PATH") or "not set"
        raise NotFoundError(
            f"package {name!r} was not found. Searched {', '.join(places)} and AMENT_PREFIX_PATH ({prefixes}). "
            "Add its folder to the world's package_paths, or source its workspace."
        )

    def folders(self) -> Iterator[tuple[Path, int]]:
        """Where to search, and how deep."""
        for path in self.paths:
            yield path, SEARCH_DEPTH
        for file in self.files:
            package = next((folder for folder in file.parents if package_name(folder)), file.parent)
            yield package, 1
            yield package.parent, 1
            if sources := next((folder for folder in package.parents[:SEARCH_DEPTH] if folder.name == "src"), None):
                yield sources, SEARCH_DEPTH

    def matches(self, name: str) -> Iterator[Path | None]:
        misnamed = []
        for folder, depth in self.folders():
            if (match := search(folder, name, depth)) is None:
                continue
            declared = package_name(match)
            if declared not in (name, None):
                misnamed.append(match)
            # Neither a folder that is called grouser, nor another checkout nearby, may hide the shipped files.
            elif name != "grouser" or (declared and (folder in self.paths or match == folder)):
                yield match
        for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
            if os.path.exists(Path(prefix, PACKAGE_INDEX, name)):
                yield Path(prefix, "share", name)
        if name == "grouser":
            yield own_share()
        # As Pinocchio and Bullet do, which know a package only as a folder.
        yield from misnamed
        for listed in filter(None, os.environ.get("ROS_PACKAGE_PATH", "").split(os.pathsep)):
            yield search(Path(listed), name, SEARCH_DEPTH)
        for folder in (above / name for file in self.files for above in file.parents[:-1]):
            yield folder if name and os.path.isdir(folder) else None
        for folder in (place / name for place in self.resource_folders()):  # Gazebo reads package:// as model://
            yield folder if name and os.path.isdir(folder) else None

    @cached_property
    def exports(self) -> list[Path]:
        """Those of the source packages that are searched, and then of the installed ones."""
        sources = (each for folder, depth in dict.fromkeys(self.folders()) for each in packages_below(folder, depth))
        return [
            *(path for each in dict.fromkeys(sources) for path in exports_of(each.absolute())),
            *installed_exports(),
        ]

    def resource_folders(self) -> Iterator[Path]:
        yield from variable_folders()
        yield from self.exports

    def model_places(self) -> Iterator[Path]:
        """The folders that may hold a model's own."""
        for path in self.paths:
            yield from folders_below(path, SEARCH_DEPTH)
        yield from variable_folders()
        for file in self.files:
            yield from folders_around(file)
        yield from self.exports
        yield Path.home() / ".gazebo" / "models"

    def in_model(self, name: str, inside: str) -> Path:
        """Gazebo also reaches into a package by model://, which sdformat writes in place of package://."""
        if name in self.models and os.path.exists(self.models[name] / inside):
            return self.models[name] / inside
        for folder in fuel.folders_for(self.files[0], name) if self.files else ():
            if os.path.exists(folder / inside) and (inside or not self.files[0].is_relative_to(folder)):
                return folder / inside
        known: list[Path] = []
        for folder in (place / name for place in self.model_places()):
            if os.path.exists(folder / inside):
                self.models[name] = folder
                return folder / inside
            known += [folder] * os.path.isdir(folder)
        with suppress(NotFoundError):
            return self.find(name) / inside
        if known:
            return known[0] / inside
        places = [*self.paths, *variable_folders(), *(file.parent for file in self.files), *self.exports]
        raise NotFoundError(
            f"model {name!r} was not found. Searched in and around {some(dict.fromkeys(map(str, places))) or 'nothing'}"
            ". Add the folder that holds it to GZ_SIM_RESOURCE_PATH, or to the world's package_paths."
        )

    def in_fuel(self, resource: fuel.Resource, inside: str) -> Path:
        name = unquote(resource.name)
        if folder := resource.cached():
            return folder / inside
        with suppress(NotFoundError):
            return self.in_model(name, inside)
        raise NotFoundError(
            f"{resource.address!r} is not in the Fuel cache ({', '.join(map(str, fuel.caches()))}), and nothing is "
            "ever downloaded unasked. Run `grouser download` on the world, or unpack it as a folder named "
            f"{name!r} in GZ_SIM_RESOURCE_PATH."
        )

    def locate(self, reference: str, folder: Path, *, model: bool = False) -> Path:
        """The existing file that a package://, model://, file:// or Fuel address, a $(find) or a path from `folder`
        names. With `model`, a model's folder stands for its file."""
        text = re.sub(r"\$\(find\s+([^\s)]+)\s*\)", lambda match: str(self.find(match[1])), reference.strip())
        scheme, _, rest = text.partition("://")
        name, _, inside = rest.partition("/")
        if scheme == "package":
            path = self.find(name) / unquote(inside).lstrip("/")
        elif scheme == "model":
            path = self.in_model(unquote(name), unquote(inside).lstrip("/"))
        elif address := fuel.parse_address(text):
            path = self.in_fuel(*address)
        elif rest and scheme != "file":
            raise DescriptionError(f"{reference!r} cannot be opened: use package://, model://, file:// or a path")
        else:
            relative = unquote(rest) or os.path.expanduser(text)
            paths = (place / relative for place in chain([folder], self.resource_folders()))  # Gazebo looks in both
            path = next(filter(os.path.exists, paths), folder / relative)
        if model and os.path.isdir(path):
            path = model_file(path)
        if not os.path.isfile(path):
            advice = " Separate folders with /, not \\." if "\\" in text else ""
            raise NotFoundError(f"{reference!r} was not found. Searched {path}.{advice}")
        return noted(path).absolute()


def moved_files(addresses: Collection[str], file: Path, taken: Collection[Path]) -> dict[str, Path]:
    """Where the files of one folder's addresses are, for a description that was copied with them and not edited.

    They must all be in one folder of the description's own package, and no other may end as much like the address.
    Letter case does not count. A file that is `taken` by another address is no candidate, so that the parts of a
    missing package do not get the meshes of their namesakes.
    """
    parts = {address: re.split(r"[/\\]+", unquote(address).strip().lower()) for address in addresses}
    written = next(iter(parts.values()))[:-1]
    home = next((folder for folder in file.parents[:LEVELS_UP] if package_name(folder)), file.parent)
    while home.name.lower() in DESCRIPTION_FOLDERS and not package_name(home):
        home = home.parent
    matches: dict[int, list[dict[str, Path]]] = {}
    for folder in islice(folders_below(home, SEARCH_DEPTH + 2), MOST_FOLDERS):
        pairs = zip(reversed(written), reversed(folder.parts), strict=False)
        alike = len(list(takewhile(bool, (word == part.lower() for word, part in pairs))))
        if alike or folder == file.parent:
            held = {path.name.lower(): path for path in children(folder) if path not in taken and os.path.isfile(path)}
            if all(own[-1] in held for own in parts.values()):
                matches.setdefault(alike, []).append({address: held[own[-1]] for address, own in parts.items()})
    best = matches[max(matches)] if matches else []
    return {address: noted(path) for address, path in best[0].items()} if len(best) == 1 else {}


def folders_around(file: Path) -> Iterator[Path]:
    """Where a package that exports its `models` folder keeps the models that this file names."""
    for folder in file.parents[:LEVELS_UP]:
        yield from (folder, folder / "models")
        if os.path.exists(folder / "package.xml"):
            return


def model_file(folder: Path) -> Path:
    """The file that a model's folder stands for: of those in its model.config, that of the newest SDF version."""
    config, name = folder / "model.config", "model.sdf"
    if os.path.isfile(config):
        root = parse_xml(read_file(config, 1), config)
        if not (entries := root.findall("sdf")):
            raise DescriptionError(f'{config}: names no file. Add <sdf version="1.9">model.sdf</sdf>.')
        name = (max(entries, key=lambda entry: version_of(entry.get("version", ""))).text or "").strip()
    elif not os.path.isfile(folder / name):  # as that of a world from Fuel
        worlds = [file.name for file in children(folder) if file.suffix in (".sdf", ".world")]
        name = worlds[0] if len(worlds) == 1 else name
    if not os.path.isfile(folder / name):
        raise NotFoundError(f"{folder} is a folder with no {name}; a model's folder has a model.config that names it")
    return folder / name


def version_of(text: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d{1,9}", text))
