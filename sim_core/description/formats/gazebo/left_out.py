"""The plug-ins and sensors that are left out and would have moved or measured something."""

from collections.abc import Iterable

from lxml.etree import _Element as Element

from ...files.tags import Tag, Tags

# gz-sim's systems, by their libraries and classes. The first are always at work; the second only show or log.
BUILT_IN = "physics|usercommands|scenebroadcaster|sensors|imu|magnetometer|airpressure|navsat|contact|forcetorque|label"
ONLY_SHOWING = (
    "cameravideorecorder|colladaworldexporter|entitysemantics|ledplugin|lensflare|log|logrecord|logvideorecorder|"
    "modelphotoshoot|particleemitter2?|shaderparam|thermal|websocketserver"
)
CLASSIC = (
    "gazeboros(init|factory|apiplugin|pathsplugin|video|projector|template)(so)?$|"
    "^lib(flashlight|led|lensflaresensor|shaderparamvisual|blinkvisual|heightmaplod|ambientocclusionvisual)pluginso$"
)
SYSTEMS = f"{BUILT_IN}|{ONLY_SHOWING}"
NEEDLESS = rf"(sim|gazebo)\d*({SYSTEMS})system|systems({SYSTEMS})$|{CLASSIC}"


def named(elements: Iterable[Element]) -> tuple[str, ...]:
    """Those of these <plugin>, <sensor> and <actor> elements that are missed."""
    names = []
    for tag in (Tag(element, set()) for element in elements):
        if tag.element.tag != "plugin":
            names.append(" ".join(filter(None, ["the", tag.get("type"), str(tag.element.tag), repr(tag.get("name"))])))
        elif not tag.is_plugin(NEEDLESS):
            names.append(f"the plug-in {tag.get('filename') or tag.get('name')}")
    return tuple(dict.fromkeys(name[:200] for name in names))


def left_out_of(tags: Tags, with_sensors: bool) -> tuple[str, ...]:
    """A sensor that is left out stands for its own plug-ins."""
    found = [plugin for block in tags.gazebo for plugin in block.peek("plugin")]
    for sensor in (sensor for block in tags.gazebo if with_sensors for sensor in block.peek("sensor")):
        found += sensor.peek("plugin") if tags.is_honoured(sensor) else [sensor]
    return named(tag.element for tag in found if not tags.is_honoured(tag))
