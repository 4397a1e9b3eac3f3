"""Starting a world for a test, apart from every other ROS graph."""

import os
import socket
import unittest
from functools import cache
from typing import Any

from sim_ros.testing.client import Client

# People use 0 to 101. The ports of these lie above Linux's ephemeral range, and leave room for 120 processes each.
PRIVATE_DOMAINS = range(215, 232)
WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "CYCLONEDDS_URI", "FASTRTPS_DEFAULT_PROFILES_FILE")


@cache
def _claim_domain() -> int:
    """The claim is the name of an abstract socket, which the kernel frees however the process ends."""
    with socket.socket(socket.AF_UNIX) as claim:
        for domain in PRIVATE_DOMAINS:
            try:
                claim.bind(f"\0grouser-test-domain-{domain}")
            except OSError:
                continue
            claim.detach()
            return domain
    raise RuntimeError(f"all {len(PRIVATE_DOMAINS)} private domains are taken; run fewer tests at once")


def use_private_domain() -> int:
    """Keep this process, and those that it starts, to this host and to a domain that no other such test has."""
    domain = _claim_domain()
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    if os.environ.get("ROS_DISTRO") == "humble":  # which has no discovery range
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    for name in WAYS_OUT:
        os.environ.pop(name, None)
    return domain


def include_world(world: str | os.PathLike[str], **arguments: object) -> Any:
    """The launch action that starts a world on a private domain, with no viewer, and world.launch.py's arguments."""
    from ament_index_python.packages import get_package_share_path
    from launch.actions import IncludeLaunchDescription

    use_private_domain()
    values = {"world": world, "viewer": False, **arguments}
    texts = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in values.items()}
    path = get_package_share_path("grouser") / "launch" / "world.launch.py"
    return IncludeLaunchDescription(str(path), launch_arguments=texts.items())


class WorldTest(unittest.TestCase):
    """Each test has `self.world`, a client of a simulator that is ready."""

    namespace = ""  # the simulator's

    def setUp(self) -> None:
        self.world = Client(self.namespace)
        self.addCleanup(self.world.close)
        self.world.wait_until_ready()
