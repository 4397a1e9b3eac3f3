"""The elements of an SDF file and their values, and the record of what was passed over."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from lxml import etree
from lxml.etree import _Element as Element
from transforms3d.quaternions import quat2mat

from ...data import Floats, Note, NoteKind
from ...errors import DescriptionError, some
from ...files.packages import version_of
from ...files.tags import LARGEST, Tag, TagError, at_element, owner, parse_numbers
from ...geometry.spatial import transform
from ..xacro.expansion import Document

NAMED = ("model", "link", "joint", "frame")
FLAGS = {"true": True, "1": True, "false": False, "0": False}


def relative(frame: Floats, pose: Floats) -> Floats:
    """The pose as the frame sees it."""
    return np.asarray(np.linalg.solve(frame, pose), dtype=np.float64)


class Node(NamedTuple):
    """An element, with the file that it stands in. An element with no text has its default, as in sdformat."""

    element: Element
    document: Document

    @property
    def tag(self) -> str:
        return self.element.tag

    @property
    def name(self) -> str:
        if not (name := self.element.get("name", "").strip()):
            raise self.error(f'<{self.tag}> needs name="..."')
        return name

    @property
    def version(self) -> tuple[int, ...]:
        return version_of(self.document.root.get("version", "")) or (1, 12)

    def error(self, problem: str, kind: type[DescriptionError] = DescriptionError) -> DescriptionError:
        return kind(at_element(self.document.file, self.element, owner(self.element, NAMED), problem))

    def find(self, path: str) -> "Node | None":
        found = self.element.find(path)
        return None if found is None else Node(found, self.document)

    def all(self, *tags: str) -> list["Node"]:
        return [Node(child, self.document) for child in self.element.iterchildren(*tags or (etree.Element,))]

    def text(self, path: str = ".") -> str:
        return (self.element.findtext(path) or "").strip()

    def required(self, path: str) -> str:
        if not (text := self.text(path)):
            raise self.error(f"<{self.tag}> needs a <{path}>")
        return text

    def numbers(self, path: str, *default: float, largest: float = LARGEST) -> list[float]:
        """As many as the default has."""
        if not (text := self.text(path)):
            return list(default)
        if not (values := parse_numbers(text, len(default), largest)):
            wanted = "a finite number" if len(default) == 1 else f"{len(default)} finite numbers with spaces between"
            raise self.wrong(path, wanted + (", written with a decimal point and no commas" if "," in text else ""))
        return values

    def number(self, path: str, default: float, largest: float = LARGEST) -> float:
        return self.numbers(path, default, largest=largest)[0]

    def amounts(self, path: str, *default: float) -> list[float]:
        values = self.numbers(path, *default)
        if min(values) < 0:
            raise self.wrong(path, "zero or more")
        return values

    def direction(self, path: str) -> Floats:
        vector = np.array(self.numbers(path, 0, 0, 1), dtype=float)
        if not (length := math.hypot(*vector)):
            raise self.wrong(path, "a direction")
        return vector / length

    def flag(self, path: str, default: bool = False) -> bool:
        """Of a child, or of an attribute written as @name."""
        text = self.element.get(path[1:], "").strip() if path.startswith("@") else self.text(path)
        if text and text.lower() not in FLAGS:
            raise self.error(f"{path.lstrip('@')} in <{self.tag}> is {text[:80]!r}; it must be true or false")
        return FLAGS.get(text.lower(), default)

    def wrong(self, path: str, wanted: str) -> DescriptionError:
        node = self.find(path) or self
        return node.error(f"<{node.tag}> is {node.text()[:80]!r}; it must be {wanted}")

    def pose(self) -> tuple[str, Floats]:
        """The frame that its <pose> names, if any, and the transform in that frame."""
        if (pose := self.find("pose")) is None:
            return "", np.eye(4)
        frame = (pose.element.get("relative_to") or pose.element.get("frame") or "").strip()  # `frame` until 1.6
        form = pose.element.get("rotation_format", "euler_rpy")
        if form == "euler_rpy":
            values = pose.numbers(".", *[0.0] * 6)
            angles = [math.radians(angle) for angle in values[3:]] if pose.flag("@degrees") else values[3:]
            return frame, transform(values[:3], angles)
        if form != "quat_xyzw":
            raise pose.error(f"rotation_format is {form!r}; it must be euler_rpy or quat_xyzw")
        values, matrix = pose.numbers(".", *[0.0] * 6, 1.0), np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = quat2mat(np.roll(values[3:], 1)), values[:3]
        return frame, matrix

    @contextmanager
    def as_tag(self) -> Iterator[Tag]:
        """For a reader that <gazebo> blocks share."""
        try:
            yield Tag(self.element, set())
        except TagError as error:
            raise self.error(str(error)) from None

    def locate(self, *, model: bool = False) -> Path:
        """The file of its <uri>. Raises DescriptionError with no place in it."""
        return self.document.packages.locate(self.text("uri"), self.document.file.parent, model=model)


class Report:
    """Says each thing once, with all that it concerns."""

    def __init__(self) -> None:
        self.owners: dict[tuple[NoteKind, str], dict[str, None]] = {}
        self.unread_tags: Counter[str] = Counter()

    def add(self, kind: NoteKind, text: str, owner: str = "") -> None:
        self.owners.setdefault((kind, text), {})[owner] = None

    def take(self, notes: Iterable[Note], prefix: str = "", owner: str = "") -> None:
        """Other readers' notes, whose `prefix` names the owner."""
        for note in notes:
            self.add(note.kind, note.text.removeprefix(prefix), owner)

    def unread(self, node: Node | None, *read: str) -> None:
        """Records the children other than those."""
        for child in node.all() if node else ():
            if child.tag not in read:
                self.unread_tags[f"<{child.tag.rpartition('}')[2]}>"] += 1

    def notes(self) -> list[Note]:
        notes = [
            Note(kind, f"{some(filter(None, owners), 4)}: {text}" if any(owners) else text)
            for (kind, text), owners in self.owners.items()
        ]
        tags = ", ".join(tag + f" x {times}" * (times > 1) for tag, times in self.unread_tags.items())
        return notes + [Note("ignored", tags)] * bool(tags)
