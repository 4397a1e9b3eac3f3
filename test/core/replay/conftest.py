import numpy as np
import pytest


@pytest.fixture
def other_axes(monkeypatch):
    """From its call on, bodies get other principal axes, as they may from another machine's LAPACK."""
    eigh = np.linalg.eigh

    def turned(tensor):
        moments, axes = eigh(tensor)
        return moments, axes * [-1, 1, 1, 1][: len(tensor)]

    return lambda: monkeypatch.setattr(np.linalg, "eigh", turned)
