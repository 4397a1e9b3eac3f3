"""`grouser spawn`: adds a robot or model to a running world, through simulation_interfaces' SpawnEntity."""

from __future__ import annotations

import json
import math
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from sim_ros.settings import RosError
from sim_tools.cli.reporting import reported

if TYPE_CHECKING:
    from sim_core.description.formats.xacro.expansion import Document
    from sim_ros.testing import Client

SERVICE = "spawn_entity"
WITHOUT_ROS = (
    "spawning into a running world needs a sourced ROS 2 with simulation_interfaces "
    "(`apt install ros-$ROS_DISTRO-simulation-interfaces`). Without it, list the robot under `robots` in a world file."
)


def spawn(
    file: Annotated[str | None, Argument(metavar="[FILE]", help="A URDF, xacro or SDF file.")] = None,
    topic: Annotated[str | None, Option(help="Take the description from this latched topic instead.")] = None,
    name: Annotated[str, Option(help="The entity's name; by default, that in the description.")] = "",
    namespace: Annotated[str, Option(help="The ROS namespace of its topics, and of a relative --topic.")] = "",
    x: Annotated[float, Option("--x", metavar="M")] = 0.0,
    y: Annotated[float, Option("--y", metavar="M")] = 0.0,
    z: Annotated[float | None, Option("--z", metavar="M", help="Left out, it is set down on the ground.")] = None,
    roll: Annotated[float, Option(metavar="RAD")] = 0.0,
    pitch: Annotated[float, Option(metavar="RAD")] = 0.0,
    yaw: Annotated[float, Option(metavar="RAD")] = 0.0,
    xacro_arg: Annotated[list[str] | None, Option(metavar="NAME:=VALUE", help="For FILE; may be repeated.")] = None,
    timeout: Annotated[float, Option(metavar="S", min=0, help="How long to wait for each of topic and world.")] = 600.0,
    report: Annotated[Path | None, Option(hidden=True, help="Write what a launch file needs to this file.")] = None,
) -> None:
    """Add a robot or model to a running world."""
    if bool(file) == bool(topic):
        raise typer.BadParameter("give either FILE or --topic")
    if not all(map(math.isfinite, (x, y, z or 0.0, roll, pitch, yaw))):
        raise typer.BadParameter("every number of the pose must be finite")
    pairs = [argument.partition(":=") for argument in xacro_arg or ()]
    if not all(key and sign and file for key, sign, _ in pairs):
        raise typer.BadParameter("each is NAME:=VALUE, and needs FILE", param_hint="--xacro-arg")
    with reported():
        from sim_core.description.files.packages import Packages
        from sim_core.description.world.robots import open_entity
        from sim_ros.testing import SimulatorError

        if file:
            document, resource = read_file(file, {key: value for key, _, value in pairs})
        with _open_client(namespace, timeout) as client:
            if topic:
                resource = {"resource_string": _read_topic(client, topic)}
                document = open_entity(None, resource["resource_string"], Packages())
            simulator = _find_simulator(client)
            own = relative_namespace(client.node.get_namespace(), simulator)
            # A launch must know where the robot's topics are, so it cannot leave the choice to the simulator.
            wants_nodes = report is not None and is_robot(document)
            pose = _pose((x, y, math.nan if z is None else z), (roll, pitch, yaw))
            fields = {"name": name, "entity_namespace": own or ("/" if wants_nodes else ""), "initial_pose": pose}
            try:
                name = client.spawn_resource(resource, f"{simulator}/{SERVICE}", **fields)
            except SimulatorError as error:
                raise RosError(str(error)) from None
        print(f"Spawned {name}.")
        if report is not None:
            report.write_text(json.dumps([_companions(document, simulator, own)] if wants_nodes else []))


def read_file(reference: str, arguments: dict[str, str]) -> tuple[Document, dict[str, str]]:
    """SpawnEntity has no field for xacro's arguments, so a file that takes some is sent as text."""
    from lxml import etree

    from sim_core.description import DescriptionError
    from sim_core.description.files.packages import Packages
    from sim_core.description.formats.xacro.expansion import read_xml

    file = Packages().locate(reference, Path.cwd(), model=True)
    document = read_xml(file, arguments, Packages().around(file))
    if not arguments:
        return document, {"uri": str(file)}
    for note in document.notes:
        typer.echo(f"{note.kind}: {note.text}", err=True)
    for mesh in document.root.iterfind(".//mesh[@filename]"):
        with suppress(DescriptionError):  # the simulator looks too, and reports it
            mesh.set("filename", document.packages.locate(mesh.get("filename"), file.parent).as_uri())
    return document, {"resource_string": etree.tostring(document.root, encoding="unicode")}


def is_robot(document: Document) -> bool:
    """A URDF that is more than a prop."""
    return bool(document.root.xpath("/robot/joint[@type != 'fixed'] | /robot/gazebo/sensor | /robot/gazebo/plugin"))


def relative_namespace(namespace: str, simulator: str) -> str:
    """One that lies outside the simulator's goes under it."""
    return f"{namespace}/".removeprefix(f"{simulator}/").strip("/")


def _open_client(namespace: str, timeout: float) -> Client:
    from sim_core.description.schema.fields import ros_namespace
    from sim_ros.testing import Client

    if not (find_spec("rclpy") and find_spec("simulation_interfaces")):
        raise RosError(WITHOUT_ROS)
    try:
        return Client("/" + ros_namespace(namespace), timeout, "grouser_spawn")
    except (ValueError, RuntimeError) as error:
        raise RosError(f"no node can start in the namespace {namespace!r}: {error}") from None


def _read_topic(client: Client, topic: str) -> str:
    from rclpy.exceptions import InvalidTopicNameException
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from std_msgs.msg import String

    try:
        heard = client.listen(String, topic, QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    except InvalidTopicNameException as error:
        raise RosError(str(error)) from None
    what = f"a description on {client.node.resolve_topic_name(topic)}"
    print(f"Waiting for {what}.", flush=True)
    return client.spin_until(lambda: heard, what)[-1].data


def _find_simulator(client: Client) -> str:
    """Its namespace, which is empty for the root. Of several, the one whose namespace holds the client's."""

    def found() -> list[str]:
        services = (name.rpartition("/") for name, _ in client.node.get_service_names_and_types())
        return [namespace for namespace, _, service in services if service == SERVICE]

    print("Waiting for a world.", flush=True)
    simulators = client.spin_until(found, f"the service {SERVICE}, which a world has on the rclpy bus")
    around = [simulator for simulator in simulators if f"{client.node.get_namespace()}/".startswith(f"{simulator}/")]
    if not around and len(simulators) > 1:
        raise RosError(f"there are worlds in {' and '.join(simulators)}; give a --namespace under one of them")
    return max(around or simulators, key=len)


def _pose(position: tuple[float, float, float], rpy: tuple[float, float, float]) -> dict[str, Any]:
    from transforms3d.euler import euler2quat

    orientation = dict(zip("wxyz", euler2quat(*rpy).tolist(), strict=True))
    return {"pose": {"position": dict(zip("xyz", position, strict=True)), "orientation": orientation}}


def _companions(document: Document, simulator: str, own: str) -> dict[str, Any]:
    from lxml import etree

    from sim_core.description import DescriptionError
    from sim_tools.spawning.companions import CONTROL_PLUGIN, companions

    files = []
    for reference in document.root.xpath(f"{CONTROL_PLUGIN}/parameters/text()"):
        with suppress(DescriptionError):  # the simulator has reported it
            files.append(document.packages.locate(reference, document.file.parent))
    urdf = etree.tostring(document.root, encoding="unicode")
    return companions(urdf, simulator, own, own and f"{own}/", files)


def robots(world: str, namespace: str) -> None:
    """Print, as JSON, what the launch file needs to start each robot's nodes under this namespace."""
    with reported():
        from sim_core.description import load_world
        from sim_tools.spawning.companions import of_world

        print(json.dumps(of_world(load_world(world), namespace)))
