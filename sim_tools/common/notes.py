"""The notes of a world that a command warns of before it starts."""

import logging
import re

from sim_core.description import data

logger = logging.getLogger("grouser")

MOST_NOTES = 5
# How the notes of URDF's and SDF's readers name one that is left out whole.
DEVICES = {
    "sensors": re.compile(r"(?<!in )<sensor type=|a <sensor> of|\bsensor '[^']*': (?!its )"),
    "plug-ins": re.compile(
        r"(?<!in )<plugin filename=|a plug-in of|the plug-in |\bplug-in '[^']*': (?!its |not needed)"
    ),
}


def print_notes(name: str, world: data.World) -> None:
    """What was repaired or is missing. `grouser check` also has what was assumed and ignored."""
    owners: list[data.World | data.Robot] = [world, *world.robots]
    notes = [(owner.name, note) for owner in owners for note in owner.notes if note.kind in ("repaired", "missing")]
    for owner_name, note in notes[:MOST_NOTES]:
        logger.warning("%s: %s: %s", owner_name, note.kind, note.text)
    if len(notes) > MOST_NOTES:
        logger.warning("... and %d more: see `grouser check %s`", len(notes) - MOST_NOTES, name)
    ignored = "\n".join(note.text for owner in owners for note in owner.notes if note.kind == "ignored")
    if kinds := [kind for kind, pattern in DEVICES.items() if pattern.search(ignored)]:
        logger.warning("Some %s were ignored: see `grouser check %s`", " and ".join(kinds), name)
