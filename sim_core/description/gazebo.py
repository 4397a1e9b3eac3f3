"""The friction of links, from a URDF's <gazebo reference="link"> tags."""

import math

from lxml.etree import _Element as Element

from .data import Note
from .errors import some

MOST_FRICTION = 100.0  # descriptions give 1e5 and more to mean no slip
# sdformat takes <mu1> as a value attribute or as text, and passes a <collision> on as SDF, whose name for it is <mu>.
COEFFICIENTS = "mu1 | mu | .//friction/ode/mu | .//friction/ode/mu1"


def read_frictions(robot: Element, notes: list[Note]) -> dict[str, float]:
    """By link. The last value for a link holds."""
    links = set(robot.xpath("link/@name"))
    frictions: dict[str, float] = {}
    unequal = []
    for tag in robot.xpath("gazebo[@reference]"):
        link = tag.get("reference")
        for element in tag.xpath(COEFFICIENTS):
            friction = number(element)
            if link not in links:
                notes.append(Note("ignored", f"the friction in <gazebo reference={link!r}>, which names no link"))
            elif not friction >= 0:
                problem = f"<{element.tag}> in <gazebo> is {written(element)!r}, not a number from 0 up"
                notes.append(Note("ignored", f"link {link!r}: {problem}"))
            else:
                frictions[link] = min(friction, MOST_FRICTION)
                unequal += [link for other in element.xpath("../mu2") if number(other) != friction]
    for value in dict.fromkeys(frictions.values()):
        owners = some((link for link, friction in frictions.items() if friction == value), 4)
        notes.append(Note("assumed", f"a friction of {value:g}, from <gazebo>, for {owners}"))
    if unequal:
        advice = "for friction that depends on direction, give `cross_friction` in the world's `links`"
        notes.append(Note("ignored", f"<mu2> of {some(dict.fromkeys(unequal), 4)}; {advice}"))
    return frictions


def written(element: Element) -> str:
    return element.get("value", element.text or "").strip()


def number(element: Element) -> float:
    try:
        return float(written(element))
    except ValueError:
        return math.nan
