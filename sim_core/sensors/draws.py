"""Noise for readers that work in numpy."""

import numpy as np

ONCE = 2**63  # in place of a step, for what a device keeps for life


def draws(stream: int, step: int = ONCE) -> np.random.Generator:
    """The step may be negative, as it is for the sample before an encoder's first."""
    return np.random.default_rng([stream, step % 2**64])
