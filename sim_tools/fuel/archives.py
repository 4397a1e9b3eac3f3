"""Unpacks an archive that anybody may have made."""

import os
import shutil
import stat
import zipfile
import zlib
from pathlib import Path
from typing import IO

from sim_tools.fuel.client import FuelError

MOST_FILES = 20_000
MOST_BYTES = 4 * 2**30  # unpacked
MOST_RATIO = 200  # of the unpacked size to the archive's, beyond the allowance. Meshes shrink about tenfold.
ALLOWANCE = 2**26  # bytes


def _parts(entry: zipfile.ZipInfo) -> list[str]:
    """As in Gazebo, a name that starts with / is still inside the model."""
    parts = [part for part in entry.filename.replace("\\", "/").split("/") if part not in ("", ".")]
    if ".." in parts:
        raise FuelError(f"its archive has the path {entry.filename[:80]!r}, which leads out of its folder")
    if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        raise FuelError(f"its archive has {entry.filename[:80]!r}, which is a link or a device")
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others are inflated with no bound
        raise FuelError(f"its archive has {entry.filename[:80]!r}, which is compressed by another method than deflate")
    return parts


def unpack(file: IO[bytes], folder: Path) -> None:
    """Into a new folder, as plain files. No entry gives more bytes than it declares."""
    try:
        with zipfile.ZipFile(file) as archive:
            entries = archive.infolist()
            size, packed = sum(each.file_size for each in entries), file.seek(0, 2)
            most = min(MOST_BYTES, ALLOWANCE + MOST_RATIO * packed)
            if len(entries) > MOST_FILES or size > most:
                raise FuelError(
                    f"its archive unpacks to {len(entries):,} files of {size // 2**20:,} MB, and the limits for it are "
                    f"{MOST_FILES:,} and {most // 2**20:,} MB"
                )
            folder.mkdir(parents=True)
            if size > shutil.disk_usage(folder).free:
                raise FuelError(f"the disk has no room for its {size // 2**20:,} MB")
            for entry, parts in [(each, _parts(each)) for each in entries]:
                if parts and not entry.filename.endswith(("/", "\\")):
                    folder.joinpath(*parts[:-1]).mkdir(parents=True, exist_ok=True)
                    with archive.open(entry) as source, folder.joinpath(*parts).open("wb") as target:
                        shutil.copyfileobj(source, target)
                        target.flush()
                        os.fsync(target.fileno())
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FuelError(f"its archive cannot be read: {error}") from None
