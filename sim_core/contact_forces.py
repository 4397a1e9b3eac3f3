"""The contact forces of a whole world over one step, as a frame gives them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sim_core import contact_rows as layout
from sim_core.description.data import Floats
from sim_core.view import View

LEAST_RISE = 0.5  # the sine of the shallowest line of action that is followed to the ground


@dataclass(frozen=True, eq=False)
class ContactForces:
    """A row for each point of rigid contact, and for each link or object that soil or grains push."""

    points: Floats  # m, (n, 3), in the world frame; for soil, on the resultant's line of action
    forces: Floats  # N, (n, 3), likewise; on a robot if either party is one, and otherwise on one that moves
    of_soil: NDArray[np.bool_]
    mounts: NDArray[np.int64]  # that they act on, as `Frame.pose` numbers them
    others: NDArray[np.int64]  # that exert them; negative for the terrain
    omitted: int  # rows for which there was no room


def unpack_contacts(values: Floats, view: View) -> ContactForces:
    count = min(int(values[0]), layout.MOST_ROWS)
    rows = values[1:][: count * layout.ROW].reshape(count, layout.ROW)
    mounts, others = rows[:, layout.MOUNT].astype(np.int64), rows[:, layout.OTHER].astype(np.int64)
    points, forces = (rows[:, start : start + 3].copy() for start in (layout.POINT, layout.FORCE))
    if (of_soil := others == layout.SOIL).any() and view.parts.terrain is not None:
        sizes = np.linalg.norm(forces[of_soil], axis=1, keepdims=True)
        along = forces[of_soil] / sizes
        nearest = view.poses[0][mounts[of_soil]] + np.cross(along, points[of_soil] / sizes)
        drop = np.nan_to_num(nearest[:, 2] - view.parts.terrain.undisturbed_height(nearest[:, 0], nearest[:, 1]))
        steep = (along[:, 2] > LEAST_RISE) & (drop > 0.0)
        points[of_soil] = nearest - along * (steep * drop / np.maximum(along[:, 2], LEAST_RISE))[:, None]
    return ContactForces(points, forces, of_soil, mounts, others, int(values[0]) - count)
