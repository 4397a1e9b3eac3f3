"""The nominal constellations, on circular orbits."""

import math
from collections.abc import Sequence

import numpy as np

from sim_core.description.data import Floats

EARTH_GRAVITY = 3.986005e14  # m^3/s^2
EARTH_SPIN = 7.2921151467e-5  # rad/s
# The 24 baseline slots of the GPS Standard Positioning Service Performance Standard: degrees from each plane's node
GPS_SLOTS = (
    (268.126, 161.786, 11.676, 41.806),
    (80.956, 173.336, 309.976, 204.376),
    (111.876, 11.796, 339.666, 241.556),
    (135.226, 265.446, 35.156, 167.356),
    (197.046, 302.596, 66.066, 333.686),
    (238.886, 345.226, 105.206, 135.346),
)
# Radius in m; inclination, ascending node and angle from the node in degrees. Galileo is a Walker 24/3/1 pattern.
ORBITS: dict[str, list[tuple[float, ...]]] = {
    "gps": [(26_559_700, 55, 272.847 + 60 * plane, slot) for plane, slots in enumerate(GPS_SLOTS) for slot in slots],
    "galileo": [(29_600_318, 56, 120 * plane, 45 * slot + 15 * plane) for plane in range(3) for slot in range(8)],
}
LETTERS = {"gps": "G", "galileo": "E"}


class Constellation:
    def __init__(self, systems: Sequence[str]) -> None:
        self.names = [f"{LETTERS[system]}{slot + 1:02}" for system in systems for slot in range(len(ORBITS[system]))]
        elements = np.array([orbit for system in systems for orbit in ORBITS[system]])
        self._radii, (self._inclinations, self._nodes, self._phases) = elements[:, 0], np.radians(elements[:, 1:].T)
        self._rates = math.sqrt(EARTH_GRAVITY) * self._radii**-1.5

    def positions(self, time: float) -> Floats:
        """(satellites, 3), in the Earth's frame."""
        nodes, phases = self._nodes - EARTH_SPIN * time, self._phases + self._rates * time
        along, across = self._radii * np.cos(phases), self._radii * np.sin(phases)
        level = (along + 1j * across * np.cos(self._inclinations)) * np.exp(1j * nodes)
        return np.column_stack([level.real, level.imag, across * np.sin(self._inclinations)])
