"""How far the embedded bus reaches, on hosts that are network namespaces of the test's own, cut off from any other."""

import os
import shutil
import subprocess
import sys

import pytest

HOLD = ["sh", "-c", "ip link set lo up && echo up && exec sleep 3600"]
KNOCK = """
import socket, sys
knock = socket.socket(type=socket.SOCK_DGRAM)
knock.settimeout(2)
knock.connect(("192.0.2.1", int(sys.argv[1])))
knock.send(b"hello")
try:
    knock.recv(1)
except ConnectionRefusedError:
    print("closed")
except TimeoutError:
    print("open")
"""
HEAR_CLOCK = """
import sys, threading
from sim_ros.buses.bus import Topic
from sim_ros.buses.cyclone import CycloneBus
bus, heard = CycloneBus(), threading.Event()
bus.subscribe(Topic("/clock", "rosgraph_msgs/msg/Clock"), lambda data: heard.set())
bus.start()
heard.wait(60)
bus.close()
sys.exit(not heard.is_set())
"""


@pytest.fixture
def new_host():
    """Makes a host with only a loopback device. Returns the command that runs another there, and its process's id."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("network namespaces need unshare, nsenter and ip")
    holders = []

    def enter(holder):
        return ["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"]

    def make():
        unshare = [*enter(holders[0]), "unshare", "--net"] if holders else ["unshare", "--map-root-user", "--net"]
        holders.append(subprocess.Popen([*unshare, *HOLD], stdout=subprocess.PIPE))
        if not holders[-1].stdout.readline():
            pytest.skip("this machine does not let a user make a network namespace")
        return enter(holders[-1]), holders[-1].pid

    yield make
    for holder in holders:
        holder.kill()
        holder.communicate()


@pytest.fixture
def two_hosts(new_host, monkeypatch):
    """Two hosts on one cable, where ROS 2 has its default discovery range."""
    (here, _), (there, there_id) = new_host(), new_host()
    cable = f"ip link add cable type veth peer name cable netns {there_id}"
    if subprocess.run([*here, *cable.split()]).returncode != 0:
        pytest.skip("this kernel has no veth devices")
    for host, address in ((here, "192.0.2.1"), (there, "192.0.2.2")):
        script = f"ip address add {address}/24 dev cable && ip link set cable up && ip route add default dev cable"
        subprocess.run([*host, "sh", "-c", script], check=True)
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
    return here, there


def test_it_starts_offline_with_no_display_and_says_when_it_is_ready(new_host, grouser, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    run = grouser("dunes", "--duration", 0.2, inside=new_host()[0])
    assert run.finish() == 0
    assert "Viewer: http://127.0.0.1:8080" in run.output
    assert "Grouser is ready" in run.output


@pytest.mark.parametrize(("flags", "expected"), [([], "closed"), (["--open-network"], "open")])
def test_another_host_finds_the_ports_closed_unless_the_user_opens_them(flags, expected, two_hosts, grouser):
    here, there = two_hosts
    grouser("room", "--bus", "dds", "--no-viewer", *flags, inside=here).wait_for("ready")
    first = 7410 + 250 * int(os.environ["ROS_DOMAIN_ID"])  # RTPS 9.6.1.1: the first participant's two ports
    for port in (first, first + 1):
        knock = subprocess.run([*there, sys.executable, "-c", KNOCK, str(port)], capture_output=True, text=True)
        assert knock.stdout.strip() == expected


@pytest.mark.parametrize("reach", ["SUBNET", "LOCALHOST"])
def test_a_node_on_this_host_finds_the_closed_bus(reach, middleware, two_hosts, grouser, ros_node, monkeypatch):
    here, _ = two_hosts
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", reach)
    grouser("room", "--bus", "dds", "--no-viewer", inside=here).wait_for("this host only")
    assert ros_node(inside=here)["true_x"] > 0.5


def test_two_closed_buses_on_one_host_find_each_other(two_hosts, grouser):
    here, _ = two_hosts
    grouser("room", "--bus", "dds", "--no-viewer", inside=here).wait_for("ready")
    assert subprocess.run([*here, sys.executable, "-c", HEAR_CLOCK], timeout=180).returncode == 0


def test_a_node_on_another_host_drives_over_the_opened_bus(middleware, two_hosts, grouser, ros_node):
    here, there = two_hosts
    grouser("room", "--bus", "dds", "--no-viewer", "--open-network", inside=here).wait_for("open to the network")
    assert ros_node(inside=there)["true_x"] > 0.5
