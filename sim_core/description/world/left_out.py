"""Names, as a run starts or at a spawn, the plug-ins and sensors that it does without."""

import logging
from collections.abc import Iterable

from ..data import Object, Robot, World
from ..errors import some


def warn_of_left_out(owners: Iterable[World | Robot | Object], advice: str = "") -> None:
    """One line for all the owners that lack the same."""
    names: dict[tuple[str, ...], list[str]] = {}
    for owner in (owner for owner in owners if owner.left_out):
        names.setdefault(owner.left_out, []).append(owner.name)
    for parts, alike in names.items():
        logging.getLogger("grouser").warning("%s: left out: %s.%s", some(alike, 4), ", ".join(parts), advice)
