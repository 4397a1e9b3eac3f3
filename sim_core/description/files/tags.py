"""Reads values from <gazebo> and <ros2_control> blocks, and keeps account of what nobody read."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lxml import etree
from lxml.etree import _Element as Element

from ..data import Note
from ..errors import some

BLOCKS = ("gazebo", "ros2_control")
LARGEST = 1e12  # of any number other than a joint's limits, which are often given as 1e16 to mean none
FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class TagError(ValueError):
    """What a tag asks for cannot be done. The robot loads without it."""


def parse_numbers(text: str, count: int, largest: float = LARGEST) -> list[float]:
    """Empty unless the text is that many numbers, none larger."""
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        return []
    return values if len(values) == count and all(abs(value) <= largest for value in values) else []


def owner(element: Element, tags: Collection[str] = ("link", "joint")) -> str:
    """What an element belongs to, as a message names it."""
    named = (part for part in (element, *element.iterancestors()) if part.tag in tags and part.get("name"))
    return next((f"{part.tag} {part.get('name')!r}" for part in named), "")


def at_element(file: Path, element: Element, *parts: str) -> str:
    line = f":{element.sourceline}" if element.sourceline else ""
    return ": ".join(filter(None, [f"{file}{line}", *parts]))


def spelling(name: str) -> str:
    """Plug-ins for ROS 1 write wheelSeparation where later ones write wheel_separation."""
    return name.rpartition("}")[2].replace("_", "").lower()


class Tag:
    """An element. A path such as "scan/horizontal" names its descendants, and finding them counts as reading them."""

    def __init__(self, element: Element, read: set[Element]) -> None:
        self.element, self._read = element, read

    @property
    def written(self) -> str:
        """sdformat takes a value attribute in place of text."""
        return self.element.get("value", self.element.text or "").strip()

    def get(self, attribute: str) -> str:
        return self.element.get(attribute, "").strip()

    def use(self) -> "Tag":
        self._read.update((self.element, *self.element.iterancestors()))
        return self

    def peek(self, *paths: str) -> list["Tag"]:
        """Finds without reading."""
        found = []
        for path in paths:
            level = [self.element]
            for name in map(spelling, path.split("/")):
                children = (child for parent in level for child in parent.iterchildren(etree.Element))
                level = [child for child in children if spelling(child.tag) == name]
            found += level
        return [Tag(element, self._read) for element in found]

    def all(self, *paths: str) -> list["Tag"]:
        return [tag.use() for tag in self.peek(*paths)]

    def find(self, *paths: str) -> "Tag | None":
        return next(iter(self.all(*paths)), None)

    def text(self, *paths: str) -> str:
        return next((tag.written for tag in self.all(*paths) if tag.written), "")

    def flag(self, *paths: str) -> bool | None:
        if (tag := self.find(*paths)) and tag.written.lower() not in FLAGS:
            raise tag.error("true or false")
        return FLAGS[tag.written.lower()] if tag else None

    def number(self, *paths: str, least: float = -1e12, most: float = 1e12) -> float | None:
        return tag.as_number(least, most) if (tag := self.find(*paths)) else None

    def as_number(self, least: float = -1e12, most: float = 1e12) -> float:
        try:
            value = float(self.written)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            bounds = "" if least <= -1e12 else f" from {least:g} " + (f"to {most:g}" if most < 1e12 else "up")
            raise self.error(f"a number{bounds}")
        return value

    def as_numbers(self, count: int) -> list[float]:
        if not (values := parse_numbers(self.written, count)):
            raise self.error(f"{count} numbers with spaces between them")
        return values

    def error(self, wanted: str) -> TagError:
        return TagError(f"{label(self.element)} is {self.written[:80]!r}, not {wanted}")

    def is_plugin(self, pattern: str) -> bool:
        """Whether a pattern is in the name of a plug-in's library or class, in lower case and with no punctuation."""
        names = [self.get("filename")]
        if "::" in self.get("name"):  # otherwise the name is its author's own
            names.append(self.get("name"))
        return any(re.search(pattern, re.sub("[^a-z0-9]", "", name.rpartition("/")[2].lower())) for name in names)


class Tags:
    """The blocks of one description, which are taken out of its tree."""

    def __init__(self, robot: Element) -> None:
        self._read: set[Element] = set()
        self._noted: set[Element] = set()
        self._refused: set[Element] = set()
        self._notes: list[Note] = []
        self.aliases: list[tuple[str, str]] = []
        self._blocks = [Tag(block, self._read) for block in robot.iterchildren(*BLOCKS)]
        for block in self._blocks:
            robot.remove(block.element)
        self.gazebo = [block for block in self._blocks if block.element.tag == "gazebo"]
        self.control = [block for block in self._blocks if block.element.tag == "ros2_control"]

    def plugins(self, pattern: str) -> list[Tag]:
        """Those of the whole model."""
        return [plugin for block in self.gazebo for plugin in block.peek("plugin") if plugin.is_plugin(pattern)]

    def note(self, note: Note) -> None:
        self._notes.append(note)

    def alias(self, gazebo_name: str, topic: str) -> None:
        """What Gazebo calls one of the robot's topics. The name may have {model} and {world} in it."""
        self.aliases.append(("/" + gazebo_name.strip("/"), topic))

    def dismiss(self, subject: str, reason: str, *tags: Tag) -> None:
        """One note stands for the tags and all that is in them."""
        self.note(Note("ignored", f"{subject}: {reason}"))
        self._noted.update(tag.use().element for tag in tags)

    @contextmanager
    def trying(self, subject: str, *tags: Tag) -> Iterator[None]:
        try:
            yield
        except TagError as error:
            self.dismiss(subject, str(error), *tags)
            self._refused.update(tag.element for tag in tags)

    def is_honoured(self, tag: Tag) -> bool:
        return tag.element in self._read and tag.element not in self._refused

    def notes(self) -> list[Note]:
        """Ends with one note for each kind of place, which counts the tags left unread there."""
        unread: dict[str, Counter[str]] = {}
        for block in self._blocks:
            for place, element in self._unread(block.element, f"<{block.element.tag}>"):
                unread.setdefault(place, Counter())[label(element)] += 1
        counts = [Note("ignored", f"in {place}: {counted(labels)}") for place, labels in unread.items()]
        return list(dict.fromkeys(self._notes + counts))

    def _unread(self, parent: Element, place: str) -> Iterator[tuple[str, Element]]:
        for child in parent.iterchildren(etree.Element):
            if child not in self._read:
                yield place, child
            elif child not in self._noted:
                yield from self._unread(child, label(child) if child.tag in ("plugin", "sensor") else place)


def label(element: Element) -> str:
    """Its tag, with the attribute that tells it from others of that tag."""
    key = {"plugin": "filename", "sensor": "type", "param": "name"}.get(element.tag, "")
    key = "name" if element.tag.endswith("_interface") else key
    attribute = f' {key}="{element.get(key)}"' if key and element.get(key) else ""
    return f"<{element.tag.rpartition('}')[2]}{attribute}>"


def counted(labels: Counter[str]) -> str:
    return some((text + f" x {times}" * (times > 1) for text, times in labels.items()), 40)


def plugin_name(plugin: Tag) -> str:
    return f"plug-in {plugin.get('name') or plugin.get('filename')!r}"


def ros_topic_of(plugins: Iterable[Tag], *sources: str, topic: str = "") -> str:
    """Where Gazebo Classic's plug-ins put a topic: remapped from any of `sources`, and under their namespace."""
    for plugin in plugins:
        for rule in plugin.peek("ros/remapping", "ros/argument"):
            source, _, target = rule.written.partition(":=")
            if source.strip().lstrip("/") in sources:
                rule.use()
                topic = target.strip()
        if topic.startswith("~/"):
            topic = plugin.get("name") + topic[1:]
        namespace = plugin.text("ros/namespace", "robot_namespace").strip("/")
        if topic and namespace and not topic.startswith("/"):
            topic = f"/{namespace}/{topic}"
    topic = "/".join(filter(None, topic.split("/")))
    if topic and not all(re.fullmatch(r"(?!.*__)[A-Za-z_][A-Za-z0-9_]*", part) for part in topic[:200].split("/")):
        raise TagError(f"{topic[:80]!r} cannot name a ROS topic: use letters, digits, single underscores and slashes")
    if len(topic) > 200:
        raise TagError(f"the topic {topic[:40]!r}... is longer than 200 characters")
    return topic
