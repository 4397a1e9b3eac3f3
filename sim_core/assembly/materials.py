"""Surface properties."""

from collections.abc import Mapping

import numpy as np

from sim_core.assembly.transforms import Seat
from sim_core.description import data
from sim_core.rigid.model.model import NONE, WORLD
from sim_core.rigid.model.shapes import Material

IN_THE_WORLD: Seat = (WORLD, np.eye(4))


def build_material(
    material: data.Material, seat: Seat = IN_THE_WORLD, links: Mapping[str, Seat] | None = None
) -> Material:
    body, frame = links[material.direction_link] if links and material.direction_link else seat
    return Material(
        friction=material.friction,
        kinetic_friction=material.friction if material.kinetic_friction is None else material.kinetic_friction,
        cross_friction=material.cross_friction or 0.0,
        direction=frame[:3, :3] @ material.friction_direction,
        direction_body=NONE if material.cross_friction is None else body,
        restitution=material.restitution,
        rolling_friction=material.rolling_friction,
        spinning_friction=material.spinning_friction,
        resists_turning=material.rolling_friction > 0.0 or material.spinning_friction > 0.0,
    )
