"""Shortens a list of notes for a reader."""

import re
from collections.abc import Iterable

from .data import Note

SUBJECT = re.compile(r"""(link|joint|sensor|plug-in) ('[^']*'|"[^"]*"): (.*)""", re.DOTALL)


def grouped(notes: Iterable[Note]) -> list[Note]:
    """Each remark once, with all the links, joints, sensors or plug-ins that it is about."""
    names: dict[tuple[Note, str], dict[str, None]] = {}
    for note in notes:
        noun, name, remark = match.groups() if (match := SUBJECT.fullmatch(note.text)) else ("", "", note.text)
        names.setdefault((Note(note.kind, remark), noun), {})[name] = None
    return [
        Note(note.kind, f"{noun}{'s' * (len(owners) > 1)} {', '.join(owners)}: {note.text}") if noun else note
        for (note, noun), owners in names.items()
    ]
