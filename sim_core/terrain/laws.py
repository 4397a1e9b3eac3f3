"""The seam for a user's soil law. It gives the pressure and the strength of each cell that a shape presses.

The rest is the built-in soil's: rebound, the growth of shear with slip, softening, ruts and heaps.
"""

from typing import Any

from sim_core.jit.structs import Struct
from sim_core.maths.vectors import Vec3
from sim_core.rigid.model.elements import Element, Plugin


class SoilCell(Struct):
    """One cell under one shape."""

    position: Vec3  # m, in the world frame
    soil: int  # as `terrain.soil_index` gives it
    sinkage: float  # m, the deepest so far, less what sliding has softened; at least 0.1 mm
    width: float  # m, of the whole contact patch: Bekker's b


class SoilResponse(Struct):
    """It starts as the world's own soil would have it."""

    pressure: float  # Pa, at which the soil yields
    cohesion: float  # Pa
    friction: float  # the tangent of the angle of internal friction


class SoilLaw(Plugin):
    """A law in place of Bekker's or Reece's, and of the constants in Mohr and Coulomb's."""

    entry = "respond"
    demand = "must be finite, and not negative"

    def respond(self, state: Any, cell: SoilCell, soil: SoilResponse) -> None:
        """Change whichever parts of the response differ."""
        raise NotImplementedError


class LawElement(Struct):
    element: Element
    cell: SoilCell
    response: SoilResponse
