"""The links whose forces a force-torque sensor or a bumper feels."""

from sim_core.assembly.index import RobotIndex
from sim_core.description import data
from sim_core.description.sensors.bumper import Bumper
from sim_core.description.sensors.force_torque import ForceTorque
from sim_core.jit.structs import Table
from sim_core.rigid.model.devices import OWN, Gauge, Member
from sim_core.rigid.sampling.noise import stream_of

Party = tuple[str, str | None]  # a robot and its link, or an object


def parties_of(world: data.World) -> list[Party]:
    """In the order of the mounts."""
    links: list[Party] = [(robot.name, link.name) for robot in world.robots for link in robot.links]
    return links + [(thing.name, None) for thing in world.objects]


def mark_of(party: Party) -> int:
    """A number that a float holds exactly, and that stays the same as other entities come and go."""
    return 1 + stream_of(*party) % 2**52


def build_gauge(world: data.World, robot: data.Robot, index: RobotIndex, described: ForceTorque | Bumper) -> Gauge:
    links, threshold = described.links, described.threshold if isinstance(described, Bumper) else 0.0
    marks = Table.of(int, [mark_of(party) for party in parties_of(world)])
    marks.array[[index.links[link] for link in links]] = OWN
    felt = [(index.links[link.name], link.inertial) for link in robot.links if link.name in links]
    members = [Member(link=link, mass=part.mass, centre=part.centre, inertia=part.tensor) for link, part in felt]
    return Gauge(
        is_bumper=isinstance(described, Bumper), members=Table.of(Member, members), marks=marks, threshold=threshold
    )
