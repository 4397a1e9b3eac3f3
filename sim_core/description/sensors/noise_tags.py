"""The noise of SDF's sensors."""

from ..gazebo_tags import Tag


def deviation(tag: Tag, path: str) -> float:
    noise = tag.find(path)
    if noise is None:
        return 0.0
    value = noise.number("stddev", least=0, most=1e3) or 0.0
    return 0.0 if (noise.get("type") or noise.text("type")) == "none" else value


def plugin_noise(tag: Tag) -> float:
    return tag.number("plugin/gaussian_noise", least=0, most=1e3) or 0.0
