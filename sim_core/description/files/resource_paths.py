"""The folders in which Gazebo looks for models, meshes and worlds: by its variables, and by packages' exports."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ..errors import ParseError
from .xml_file import parse_xml

VARIABLES = (
    *("GZ_SIM_RESOURCE_PATH", "IGN_GAZEBO_RESOURCE_PATH", "GAZEBO_MODEL_PATH", "SDF_PATH"),
    *("GAZEBO_RESOURCE_PATH", "GZ_FILE_PATH", "IGN_FILE_PATH"),
)
PACKAGE_INDEX = "share/ament_index/resource_index/packages"


def listed_folders(text: str) -> list[Path]:
    return [Path(os.path.expanduser(path.strip())) for path in text.split(os.pathsep) if path.strip()]


def variable_folders() -> list[Path]:
    return [folder for name in VARIABLES for folder in listed_folders(os.environ.get(name, ""))]


def exports_of(package: Path) -> list[Path]:
    """As gazebo_ros and ros_gz_sim read <gazebo_ros gazebo_model_path gazebo_media_path>. The second joins the two."""
    with suppress(OSError, ParseError):
        content = (package / "package.xml").read_bytes()
        exports = parse_xml(content, package).findall("export/gazebo_ros") if b"_path" in content else []
        values = (each.get(name, "") for name in ("gazebo_model_path", "gazebo_media_path") for each in exports)
        return [folder for value in values for folder in listed_folders(value.replace("${prefix}", str(package)))]
    return []


def installed_exports() -> list[Path]:
    folders = []
    for prefix in listed_folders(os.environ.get("AMENT_PREFIX_PATH", "")):
        with suppress(OSError):
            folders += _exports_under(prefix, (prefix / PACKAGE_INDEX).stat().st_mtime_ns)
    return folders


@lru_cache(maxsize=1024)
def _exports_under(prefix: Path, _version: int) -> list[Path]:
    names = sorted(os.listdir(prefix / PACKAGE_INDEX))
    return [folder for name in names for folder in exports_of(prefix / "share" / name)]
