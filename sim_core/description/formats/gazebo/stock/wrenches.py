"""gz-sim's ApplyLinkWrench, a plug-in of the world."""

from ....files.tags import Tag, ros_topic_of
from ....wrenches import LinkWrenches, PersistentWrench
from .fitting import ros_name, vector_or_zero

PATTERN = "applylinkwrench"
WORLD = "/world/{world}/"
TOPICS = {"topic": "wrench", "topic_persistent": "wrench/persistent", "topic_clear": "wrench/clear"}


def read_link_wrenches(plugin: Tag) -> LinkWrenches:
    names = tuple("/" + (plugin.text(tag) or WORLD + usual).strip("/") for tag, usual in TOPICS.items())
    persistent = tuple(
        PersistentWrench(tag.text("entity_name"), vector_or_zero(tag, "force"), vector_or_zero(tag, "torque"))
        for tag in plugin.all("persistent")
    )
    topics = tuple(ros_topic_of([], topic=ros_name(name.removeprefix(WORLD))) for name in names)
    return LinkWrenches(topics, names, persistent)
