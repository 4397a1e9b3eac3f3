"""An ament prefix in which Gazebo's ROS packages lead to Grouser, so that a project's nodes for them need no edit.

It is a temporary folder, and only the process that makes it and those that this starts can see it.
"""

import os
import shlex
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

from ament_index_python.packages import PackageNotFoundError, get_package_prefix, get_package_share_path

from sim_ros.launching.arguments import grouser_command

SOIL = "GROUSER_SOIL"  # how `grouser gazebo --soil` reaches the launch files
BRIDGES = ("parameter_bridge", "bridge_node")
PACKAGES = {
    "gazebo_ros": ("spawn_entity.py",),
    "ros_gz_sim": ("create",),
    "ros_gz_bridge": BRIDGES,
    "ros_gz_image": ("image_bridge",),
    "ros_ign_gazebo": ("create",),
    "ros_ign_bridge": BRIDGES,
    "ros_ign_image": ("image_bridge",),
}
PROGRAMS = ("gz", "ign", "gazebo", "gzserver", "gzclient")
ACTIONS = {"ros_gz_sim": "GzServer, GzSpawnModel", "ros_gz_bridge": "RosGzBridge"}


class Overlay:
    """Until `take_over`, a package that is really installed works as it did, since the launch may yet choose it."""

    def __init__(self) -> None:
        self._folder = TemporaryDirectory(prefix="grouser-")
        self._prefix = Path(self._folder.name)
        index = self._prefix / "share/ament_index/resource_index/packages"
        index.mkdir(parents=True)
        for package, programs in PACKAGES.items():
            (index / package).touch()
            own, share = self._prefix / "lib" / package, self._prefix / "share" / package
            own.mkdir(parents=True)
            try:
                real = Path(get_package_prefix(package))
            except PackageNotFoundError:
                share.mkdir()
                for program in programs:
                    _write_stand_in(own / program)
            else:
                share.symlink_to(real / "share" / package)
                for file in (real / "lib" / package).glob("*"):
                    (own / file.name).symlink_to(file)
        self._enter("AMENT_PREFIX_PATH", self._prefix)

    def keep(self, text: str, suffix: str) -> str:
        """The path of a new file that lasts as long as the launch."""
        with NamedTemporaryFile("w", suffix=suffix, dir=self._prefix, delete=False) as file:
            file.write(text)
        return file.name

    def take_over(self, with_programs: bool = False) -> None:
        """`with_programs`: also for `gz` and the like, which a project may start by name, and ros_gz's actions."""
        grouser = get_package_share_path("grouser")
        for package, programs in PACKAGES.items():
            for program in programs:
                _write_stand_in(self._prefix / "lib" / package / program)
            if (share := self._prefix / "share" / package).is_symlink():
                kept = list(share.iterdir())
                real = share.resolve()
                share.unlink()
                share.mkdir()
                for entry in kept:
                    (share / entry.name).symlink_to(real / entry.name)
            for folder in ("launch", "worlds")[: 1 if (share / "worlds").exists() else 2]:
                (share / folder).unlink(missing_ok=True)
                (share / folder).symlink_to(grouser / folder)
        self._enter("AMENT_PREFIX_PATH", self._prefix)
        if with_programs:
            (self._prefix / "bin").mkdir(exist_ok=True)
            for program in PROGRAMS:
                _write_stand_in(self._prefix / "bin" / program)
            self._enter("PATH", self._prefix / "bin")
            _write_actions(self._prefix / "python")
            self._enter("PYTHONPATH", self._prefix / "python")

    @staticmethod
    def _enter(variable: str, folder: Path) -> None:
        others = os.environ.get(variable, "").split(os.pathsep)
        os.environ[variable] = os.pathsep.join(dict.fromkeys([str(folder), *filter(None, others)]))


def _write_stand_in(file: Path) -> None:
    file.unlink(missing_ok=True)
    file.write_text(f'#!/bin/sh\nexec {shlex.join([*grouser_command(), "stand-in", file.name])} "$@"\n')
    file.chmod(0o755)


def _write_actions(folder: Path) -> None:
    """Python packages by ros_gz's names, and the entry point by which launch finds their tags."""
    files = {
        "grouser_tags.dist-info/METADATA": "Name: grouser-tags\nVersion: 0",
        "grouser_tags.dist-info/entry_points.txt": "[launch.frontend.launch_extension]\ngrouser = grouser_tags",
        "grouser_tags.py": "from sim_ros.launching.actions import expose_tags\nexpose_tags()",
    }
    for package, actions in ACTIONS.items():
        files[f"{package}/__init__.py"] = "from . import actions"
        files[f"{package}/actions.py"] = f"from sim_ros.launching.actions import {actions}"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text + "\n")


@cache
def overlay() -> Overlay:
    return Overlay()
