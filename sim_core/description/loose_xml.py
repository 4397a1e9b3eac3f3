"""XML as tinyxml2 reads it for urdfdom and sdformat. Gazebo's own worlds lean on what it lets pass."""

import re
from functools import partial

from lxml import etree

# A comment, or else what must be left alone: character data, and a comment that never ends.
COMMENT = re.compile(rb"<!--.*?-->|(<!\[CDATA\[.*?(?:]]>|\Z)|<!--.*)", re.DOTALL)


def tidied(content: bytes) -> bytes:
    """With no comments, which may hold --, and with the XML declaration first. Every line keeps its number."""
    content = COMMENT.sub(lambda match: match[1] or b"\n" * match[0].count(b"\n"), content)
    return re.sub(rb"\A(\s+)(<\?xml[^>]*>)", rb"\2\1", content)


def parse_loosely(content: bytes) -> etree._Element:
    """A prefix that is not declared, such as gz:, becomes a namespace of that name. xacro must be declared."""
    parser = partial(etree.XMLParser, remove_comments=True, remove_pis=True, resolve_entities=False)
    strict = parser()
    try:
        return etree.fromstring(content, strict)
    except etree.XMLSyntaxError:
        for fault in strict.error_log.filter_from_errors():
            if fault.domain_name != "NAMESPACE" or "xacro" in fault.message:
                raise etree.XMLSyntaxError(fault.message, fault.type, fault.line, fault.column) from None
    root = etree.fromstring(content, parser(recover=True))
    for element in root.iter(etree.Element):
        element.tag, attributes = declared(element.tag), element.items()
        element.attrib.clear()
        element.attrib.update({declared(name): value for name, value in attributes})
    return root


def declared(name: str) -> str:
    if name.startswith("{") or ":" not in name:
        return name
    prefix, _, local = name.rpartition(":")
    return f"{{{re.sub('[^A-Za-z0-9]', '', prefix)}}}{local if local.isidentifier() else f'_{local}'}"
