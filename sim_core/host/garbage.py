"""Keeps the garbage collector from walking the same new modules again and again, which is a tenth of a start."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

RARELY = 1_000_000  # new objects between collections
MANY_MODULES = 50
OWN_FROZEN = 1000  # objects; some versions of Python freeze a few hundred of their own


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """If much was imported meanwhile, all that is there then counts as old."""
    (usual, *older), modules = gc.get_threshold(), len(sys.modules)
    if not 0 < usual < RARELY:
        yield
        return
    gc.set_threshold(RARELY, *older)
    try:
        yield
    finally:
        if len(sys.modules) > modules + MANY_MODULES and gc.get_freeze_count() < OWN_FROZEN:
            gc.freeze()
            gc.unfreeze()  # into the oldest generation
        gc.set_threshold(usual, *older)
