"""What only cameras see: the sun, colours, textures and labels."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...data import Colour, Geometry, Sun
from ...errors import DescriptionError
from ...files.images import checked_image
from ...geometry.spatial import triple
from .nodes import Node, Report

LABEL_PLUGIN = "plugin[contains(@filename, 'label-system') or contains(@name, 'systems::Label')]"


def read_sun(world: Node, report: Report) -> Sun | None:
    """The first directional light that is on."""
    sun = None
    for light in world.all("light"):
        if sun or light.element.get("type") != "directional" or not light.flag("light_on", default=True):
            report.unread_tags["<light>"] += 1
            continue
        way = light.direction("direction") if light.text("direction") else (0.0, 0.0, -1.0)
        east, north, up = -light.pose()[1][:3, :3] @ way
        diffuse = light.numbers("diffuse", *[1.0] * (3 if len(light.text("diffuse").split()) == 3 else 4))
        sun = Sun(
            azimuth=math.atan2(east, north),
            elevation=math.atan2(up, math.hypot(east, north)),
            brightness=light.amounts("intensity", 1.0)[0],
            colour=triple([min(max(part, 0.0), 1.0) for part in diffuse[:3]]),
            shadows=light.flag("cast_shadows"),
        )
    return sun


def with_colour(shape: Geometry, visual: Node) -> Geometry:
    """A colour that only tints a mesh's texture is left out, so that the mesh keeps its own."""
    if shape.file and visual.find("material/pbr//albedo_map"):
        return shape
    colour = next(filter(None, (rgba(visual.text(f"material/{tag}")) for tag in ("diffuse", "ambient"))), None)
    if colour is None and (script := visual.text("material/script/name")).startswith("Gazebo/"):
        from PIL import ImageColor

        with suppress(ValueError):  # most of Gazebo Classic's materials are named as the web names colours
            red, green, blue = (part / 255 for part in ImageColor.getrgb(script.removeprefix("Gazebo/"))[:3])
            colour = (red, green, blue, 1.0)
    if colour is None:
        return shape
    opacity = float(np.clip(1 - visual.number("transparency", 0.0), 0, 1))
    return replace(shape, colour=(*colour[:3], colour[3] * opacity))


def rgba(text: str) -> Colour | None:
    try:
        red, green, blue, alpha = np.clip(np.nan_to_num([*map(float, text.split()), 1.0][:4]), 0, 1).tolist()
    except ValueError:  # a bad colour does not stop a model
        return None
    return red, green, blue, alpha


def with_texture(shape: Geometry, visual: Node, report: Report, owner: str) -> Geometry:
    if shape.kind not in ("box", "mesh") or not (address := visual.text("material/pbr//albedo_map")):
        return shape
    try:
        file = visual.document.packages.locate(address, visual.document.file.parent)
        return replace(shape, texture=checked_image(file))
    except DescriptionError as error:
        report.add("missing", f"texture: {error}", owner)
        return shape


def is_label(plugin: Node) -> bool:
    return bool(plugin.element.xpath(f"self::{LABEL_PLUGIN}"))


def read_label(plugins: list[Node], links: list[Node]) -> str | None:
    """The number of gz-sim's Label plug-in, on the model or else on one of its visuals."""
    inner = [Node(found, link.document) for link in links for found in link.element.xpath(f"visual/{LABEL_PLUGIN}")]
    for plugin in (*filter(is_label, plugins), *inner):
        if not 0 <= (number := plugin.number("label", 0.0)) <= 255:
            raise plugin.wrong("label", "from 0 to 255")
        return str(round(number))
    return None
