"""An extension of `ros2 launch`, for a project that lists `create` or a bridge before Grouser's include.

Launch cannot see an include that an OpaqueFunction makes until it gets there, and by then has looked for those nodes.
"""

import re
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ament_index_python.packages import PackageNotFoundError
from ros2launch.api import MultipleLaunchFilesError, get_share_file_path_from_package
from ros2launch.option import OptionExtension

OUR_PACKAGE = re.compile(rb"""["']grouser["']|find-pkg-share grouser\b""")


class EarlyOverlay(OptionExtension):
    """It does nothing to a launch unless its file, or a launch file beside it, names Grouser's package."""

    def prestart(self, args: Namespace) -> None:
        with suppress(OSError, ValueError, PackageNotFoundError, MultipleLaunchFilesError):
            file = Path(args.package_name)
            if not file.is_file():
                file = Path(
                    get_share_file_path_from_package(package_name=args.package_name, file_name=args.launch_file_name)
                )
            files = (each for each in (file, *file.parent.glob("*.launch*")) if each.is_file())
            if any(OUR_PACKAGE.search(each.read_bytes()) for each in files):
                from sim_ros.launching.overlay import overlay

                overlay()
