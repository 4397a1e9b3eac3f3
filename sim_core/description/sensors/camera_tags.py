"""Cameras from <sensor> tags. Defaults are those of SDF's camera.sdf, and topics those of gz-sensors or a plug-in."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import chain, count
from typing import Any

from ..gazebo_tags import Tag, TagError, ros_topic_of
from ..spatial import Tree
from .camera import Camera, Chip, is_optical_frame
from .lens import WIDEST, Lens, size_problem

Remark = Callable[[str], None]

SEGMENTATION = ("segmentation",)
CAMERA_OUTPUTS = {
    "camera": ("colour",),
    **dict.fromkeys(("depth", "depth_camera"), ("depth", "points")),
    **dict.fromkeys(("rgbd", "rgbd_camera"), ("colour", "depth", "points")),
    **dict.fromkeys(("segmentation", "segmentation_camera"), SEGMENTATION),
}
ENCODINGS = {
    **dict.fromkeys(("R8G8B8", "RGB_INT8"), "rgb8"),
    **dict.fromkeys(("B8G8R8", "BGR_INT8"), "bgr8"),
    **dict.fromkeys(("L8", "L_INT8"), "mono8"),
    **{f"BAYER_{pattern}8": f"bayer_{pattern.lower()}8" for pattern in ("RGGB", "BGGR", "GBRG", "GRBG")},
}
# Of Gazebo Classic's plug-ins: each topic, what goes on it, and the tag that renames it in ROS 1.
CLASSIC_COLOUR = (("image_raw", "image", "image_topic_name"), ("camera_info", "info", "camera_info_topic_name"))
CLASSIC_DEPTH = (
    ("depth/image_raw", "depth", "depth_image_topic_name"),
    ("depth/camera_info", "info", "depth_image_camera_info_topic_name"),
    ("points", "points", "point_cloud_topic_name"),
)


def read_camera(tag: Tag, mount: dict[str, Any], remark: Remark) -> Camera:
    if not (camera := tag.find("camera")):
        raise TagError("it has no <camera>")
    outputs = CAMERA_OUTPUTS[tag.get("type")]
    if plugins := [plugin for plugin in tag.peek("plugin") if plugin.is_plugin("gazeboros")]:
        outputs = ("colour", "depth", "points") if "depth" in outputs else ("colour",)
        topics = _classic_topics(plugins[0], mount["name"], "depth" in outputs)
        mount = mount | {"topic": next(iter(topics))}
    else:
        topics = _topics(tag, camera, outputs, mount["topic"])
    if camera.flag("triggered") or tag.flag("plugin/triggered"):
        remark("images at its rate, since it cannot be triggered")
    lens, (near, far) = _read_lens(camera, remark), _read_range(tag, camera)
    noise = camera.number("noise/stddev", least=0, most=1e3) or 0.0
    if camera.number("noise/mean"):
        remark("noise with a mean of zero")
    noise *= "none" not in (camera.text("noise/type"), *(each.get("type") for each in camera.peek("noise")))
    shift = camera.number("lens/projection/tx", least=-1e7, most=1e7) or 0.0
    return Camera(
        **mount,
        lens=lens,
        outputs=outputs,
        topics=topics,
        baseline=tag.number("plugin/hack_baseline", least=-100, most=100) or -shift / lens.fx,
        chip=Chip(_read_encoding(camera, remark), pixel_noise=noise) if "colour" in outputs else Chip(),
        min_range=near,
        max_range=far,
        depth_noise=noise,
        depth_noise_power=0.0,
    )


def _read_lens(camera: Tag, remark: Remark) -> Lens:
    width = round(camera.number("image/width", least=2) or 320)
    height = round(camera.number("image/height", least=2) or 240)
    if problem := size_problem(width, height):
        raise TagError(problem)
    lens = Lens.centred(width, height, camera.number("horizontal_fov", least=0.001, most=WIDEST) or 1.047)
    if given := camera.find("lens/intrinsics"):
        fx, fy = (given.number(name, least=1, most=1e7) or 277.0 for name in ("fx", "fy"))
        cx, cy = (given.number(name, least=-1e7, most=1e7) for name in ("cx", "cy"))
        lens = Lens(width, height, fx, fy, lens.cx if cx is None else cx, lens.cy if cy is None else cy)
        if given.number("s"):
            remark("no skew, which ROS's cameras do not have")
    if (centre := camera.find("distortion/center")) and centre.as_numbers(2) != [0.5, 0.5]:
        remark("distortion about the principal point, as CameraInfo has it, in place of its <center>")
    terms = (camera.number(f"distortion/{name}", least=-1e3, most=1e3) for name in ("k1", "k2", "p1", "p2", "k3"))
    return replace(lens, distortion=tuple(term or 0.0 for term in terms))


def _read_range(tag: Tag, camera: Tag) -> tuple[float, float]:
    def first(default: float, *given: float | None) -> float:
        return next((value for value in given if value is not None), default)

    near, far = (
        first(
            default,
            tag.number(f"plugin/{bound}_depth", f"plugin/point_cloud_cutoff{suffix}", least=0),
            camera.number(f"depth_camera/clip/{end}", f"clip/{end}", least=0),
        )
        for end, bound, suffix, default in (("near", "min", "", 0.1), ("far", "max", "_max", 100.0))
    )
    if near >= far:
        raise TagError(f"its range, from {near:g} to {far:g} m, is empty")
    return near, far


def _read_encoding(camera: Tag, remark: Remark) -> str:
    if (asked := camera.text("image/format") or "R8G8B8") in ENCODINGS:
        return ENCODINGS[asked]
    remark(f"{(encoding := 'mono8' if asked.startswith('L') else 'rgb8')}, in place of the format {asked[:40]!r}")
    return encoding


def _topics(tag: Tag, camera: Tag, outputs: tuple[str, ...], topic: str) -> dict[str, str]:
    if outputs == SEGMENTATION:
        kind = "panoptic" if camera.text("segmentation_type") in ("panoptic", "instance") else "semantic"
        sent = {"labels_map": f"{kind}_map", "colored_map": f"{kind}_colours", "camera_info": "info"}
    elif len(outputs) == 3:
        sent = {"image": "image", "depth_image": "depth", "points": "points", "camera_info": "info"}
    else:
        if tag.text("topic")[:2] in ("", "__"):  # none, or SDF's __default__
            topic += "/image" if "colour" in outputs else "/depth_image"
        info = camera.text("camera_info_topic").removeprefix("__default__")
        info = ros_topic_of([], topic=info or topic.rpartition("/")[0] + "/camera_info")
        images = {topic: "image"} if "colour" in outputs else {topic: "depth", f"{topic}/points": "points"}
        return images | {info: "info"}
    return {f"{topic}/{name}": kind for name, kind in sent.items()}


def _classic_topics(plugin: Tag, sensor_name: str, has_depth: bool) -> dict[str, str]:
    topics, folder = {}, plugin.text("camera_name") or sensor_name
    for usual, kind, renaming in CLASSIC_COLOUR + CLASSIC_DEPTH * has_depth:
        name = plugin.text(renaming) or usual
        topic = name if name.startswith("/") or not folder else f"{folder}/{name}"
        topics[ros_topic_of([plugin], topic.lstrip("/"), topic=topic)] = kind
    return topics


def with_optical_frame(camera: Camera, asked: str, tree: Tree, taken: Collection[str | None], remark: Remark) -> Camera:
    """Gazebo stamps an image with whatever frame is asked for. Ours is always one whose z looks ahead."""
    links = (link for link in tree.links if "optical" in link.lower())
    own = (f"{camera.name}_optical" + f"_{number}" * (number > 1) for number in count(1))
    frame = next(
        name
        for name in filter(None, chain([asked], links, own))
        if (is_optical_frame(tree, name, camera.link, camera.origin) if name in tree.links else name not in taken)
    )
    if asked and frame != asked:
        remark(f"the frame {frame}, since {asked} is not its optical frame")
    return replace(camera, optical_frame=frame)
