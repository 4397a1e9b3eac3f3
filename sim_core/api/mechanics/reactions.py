"""What touched a link over the last step, and what its joint had to add for it to move as it did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim_core.api.mechanics.newton_euler import ANGULAR, LINEAR, LinkTerms
from sim_core.assembly.world import Assembly
from sim_core.description.data import Floats
from sim_core.jit.structs import Table
from sim_core.rigid.model.shapes import GROUND

Owner = tuple[str, str | None]  # a robot and its link, or an object

_OUTER_TO_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).reshape(9, 3)  # the Levi-Civita symbol


class Wrench(NamedTuple):
    force: Floats  # N
    torque: Floats  # N m


@dataclass(frozen=True, eq=False)
class ContactPoint:
    """A point of rigid contact, in the world frame."""

    position: Floats  # m
    normal: Floats  # from the other party towards this one
    force: Floats  # N, on this one, friction included
    other: str  # a robot's or object's name, or "terrain"
    other_link: str | None  # if that is a robot


def list_owners(assembly: Assembly) -> dict[int, Owner]:
    """By mount, with the terrain after the last."""
    owners: dict[int, Owner] = {mount: (name, None) for name, mount in assembly.objects.items()}
    for name, index in assembly.robots.items():
        owners |= {mount: (name, link) for link, mount in index.links.items()}
    return owners | {len(assembly.model.mounts): ("terrain", None)}


def _resultant(wrenches: Floats, offsets: Floats, weights: Floats) -> Floats:
    """The weighted sum of spatial forces, each given about its own offset from the point wanted."""
    total = (weights @ wrenches.reshape(-1, 6)).reshape(2, 3)
    total[ANGULAR] += ((offsets.T * weights) @ wrenches[:, LINEAR]).ravel() @ _OUTER_TO_CROSS
    return total


class Reactions:
    """The forces of the last step, with the links where that step found them."""

    def __init__(self, assembly: Assembly, links: Table[LinkTerms], owners: dict[int, Owner]) -> None:
        state, timestep = assembly.state, float(assembly.model.timestep)
        self._links, self._owners = links.array, owners
        self._soil, self._others = state.soil_wrenches.array.copy(), state.other_wrenches.array.copy()
        contacts = state.contacts.items.array[: state.contacts.count]
        impulses = np.empty((len(contacts), 2, 3))
        impulses[:, ANGULAR] = contacts["torque_impulse"]
        impulses[:, LINEAR] = contacts["normal"] * contacts["normal_impulse"][:, None] + contacts["friction_impulse"]
        acting = impulses.any(axis=(1, 2))  # friction lags, so it can act for a step after the normal force has ended
        self._on_first = impulses[acting] / timestep
        self._points, self._normals = contacts["point"][acting], contacts["normal"][acting]
        mounts, second = assembly.model.shapes.array["mount"], contacts["second"][acting]
        self._first = mounts[contacts["first"][acting]]
        self._second = np.where(second == GROUND, len(links), mounts[second])

    def contacts(self, mount: int) -> list[ContactPoint]:
        points = []
        for sign, own, other in ((1.0, self._first, self._second), (-1.0, self._second, self._first)):
            for index in np.flatnonzero(own == mount):
                normal, force = sign * self._normals[index], sign * self._on_first[index, LINEAR]
                points.append(ContactPoint(self._points[index].copy(), normal, force, *self._owners[other[index]]))
        return points

    def contact_force(self, mount: int) -> Wrench:
        """In world axes, about the mount's origin."""
        torque, force = self._from_contacts(self._chosen([mount]), self._links["position"][mount]) + self._soil[mount]
        return Wrench(force, torque)

    def joint_wrench(self, root: int, subtree: list[int]) -> Wrench:
        """What a subtree needed, less all else that acted on it; in the frame of its first link."""
        chosen, positions = self._chosen(subtree), self._links["position"]
        origin = positions[subtree[0]]
        needed = _resultant(self._links["force"], (positions[root] - origin)[None, :], chosen[:-1])
        applied = _resultant(self._soil + self._others, positions - origin, chosen[:-1])
        torque, force = (needed - applied - self._from_contacts(chosen, origin)) @ self._links["rotation"][subtree[0]].T
        return Wrench(force, torque)

    def _chosen(self, mounts: list[int]) -> Floats:
        """One for each of the mounts given, and zero for the others and for the terrain, which comes last."""
        chosen = np.zeros(len(self._links) + 1)
        chosen[mounts] = 1.0
        return chosen

    def _from_contacts(self, chosen: Floats, origin: Floats) -> Floats:
        return _resultant(self._on_first, self._points - origin, chosen[self._first] - chosen[self._second])
