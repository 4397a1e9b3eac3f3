"""Puts the Fuel models that a world needs in Gazebo's cache."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from lxml import etree

from sim_core.description import DescriptionError
from sim_core.description.errors import MissingAssetError, read_file
from sim_core.description.files.fuel import Resource, caches, parse_address
from sim_core.description.files.packages import model_file
from sim_core.description.files.xml_file import MOST_MEGABYTES, parse_xml
from sim_core.description.world.loading import find_missing, find_world
from sim_core.description.world.missing import Missing, listing
from sim_core.host.files import DRAFTS, write_file
from sim_tools.fuel.archives import unpack
from sim_tools.fuel.client import FuelError, get_archive

MOST_DOWNLOADS = 1000


def download_missing(source: str, *, only_list: bool = False) -> None:
    """Each model that arrives may name others, so the world is searched again until nothing new is wanted."""
    tried, failures = set[Resource](), list[str]()
    while wanted := [each.fuel for each in _missing(source) if each.fuel and each.fuel not in tried]:
        if only_list:
            print("\n".join(each.address for each in wanted))
            return
        for resource in wanted:
            if len(tried) == MOST_DOWNLOADS:
                raise FuelError(f"{source} needs more than {MOST_DOWNLOADS:,} models; run this again for the rest")
            tried.add(resource)
            if resource.cached():  # under another spelling
                continue
            print(f"Downloading {resource.address}", flush=True)
            try:
                print(f"  to {install(resource)}", flush=True)
            except (OSError, DescriptionError) as error:
                failures.append(f"  {resource.address}: {error}")
    elsewhere = [each for each in _missing(source) if not each.fuel]
    report = [f"{len(failures)} of {len(tried)} could not be downloaded:", *failures] if failures else []
    report += ["These are missing, and have no Fuel address:", listing(elsewhere)] if elsewhere else []
    if failures or any(each.is_needed for each in elsewhere):
        raise MissingAssetError("\n".join(report))
    print("\n".join(report) or f"Nothing is missing from {source}.")


def _missing(source: str) -> list[Missing]:
    if (parsed := parse_address(source)) and not parsed[0].cached():
        return [Missing(source, "the command", True, parsed[0])]
    return find_missing(find_world(source))


def install(resource: Resource) -> Path:
    """It appears in the cache whole or not at all."""
    if {resource.server.partition("://")[2], resource.owner, resource.name} & {".", ".."}:
        raise FuelError("its server, owner and name must be names")
    caches()[0].mkdir(parents=True, exist_ok=True)
    prefix, suffix = DRAFTS.split("*")
    with tempfile.TemporaryDirectory(suffix, prefix, caches()[0]) as scratch:
        draft = Path(scratch, "unpacked", "files")  # at no depth at which the cache is searched
        with Path(scratch, "archive").open("w+b") as archive:
            resource = resource._replace(version=get_archive(resource, archive))
            unpack(archive, draft)
        try:
            description = model_file(draft)
        except DescriptionError as error:
            raise FuelError(f"its archive holds no model or world: {str(error).replace(str(draft), 'it')}") from None
        if not description.resolve().is_relative_to(draft.resolve()):
            raise FuelError("its model.config names a file that is not in its archive")
        _point_at_fuel(description, draft, resource)
        target = resource.folder() / resource.version
        target.parent.mkdir(parents=True, exist_ok=True)
        for leftover in target.glob("*.zip") if not resource.cached() else ():
            leftover.unlink()
        try:
            draft.rename(target)
        except OSError:
            if not resource.cached():  # otherwise another process was first
                raise
    return target


def _point_at_fuel(file: Path, folder: Path, resource: Resource) -> None:
    """Gazebo expects a cached model to name its own files by Fuel addresses, in place of model://."""
    with suppress(DescriptionError):  # which loading reports
        root, changed = parse_xml(read_file(file, MOST_MEGABYTES), file), False
        for element in root.xpath("//*[starts-with(normalize-space(text()), 'model://')][not(parent::include)]"):
            inside = element.text.strip().removeprefix("model://").partition("/")[2]
            if inside and os.path.exists(folder / inside.lstrip("/")):
                element.text, changed = f"{resource.address}/files/{inside}", True
        if changed:
            write_file(file, etree.tostring(root, encoding="utf-8", xml_declaration=True), overwrite=True)
