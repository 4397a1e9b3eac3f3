"""Colours as amounts of light."""

import numpy as np
from numpy.typing import ArrayLike

from sim_core.description.data import Floats


def linear(srgb: ArrayLike) -> Floats:
    """IEC 61966-2-1."""
    values = np.asarray(srgb, float)
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)
