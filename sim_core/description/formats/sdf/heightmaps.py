"""The heights of a <heightmap>, scaled as gz-common's ImageHeightmap and Dem scale them."""

from pathlib import Path

import numpy as np

from ...data import Floats
from ...errors import DescriptionError, MissingAssetError, NotFoundError
from ...files.images import is_grey, open_image
from ...geometry.grids import Size, check_pixels
from ...terrain.elevation import TIFF_SUFFIXES
from ...terrain.geotiff import read_geotiff
from ...terrain.keys import SIDES
from .nodes import Node, Report


def read_heightmap(node: Node, report: Report, owner: str) -> tuple[Floats, Size]:
    """Heights with rows along +y, before <pos> and any pose are applied, and the size that they span."""
    report.unread(node, "uri", "size", "pos")
    size = node.amounts("size", 1, 1, 1) if node.text("size") else None
    remarks: list[str] = []
    try:
        file = node.locate()
    except NotFoundError as error:
        raise node.error(f"<heightmap>: {error}", MissingAssetError) from None
    try:
        if file.suffix.lower() in TIFF_SUFFIXES:
            heights, (length, width) = read_dem(file, size, remarks)
        else:
            length, width, height = size or (1.0, 1.0, 1.0)
            heights = first_channel(file)
            heights *= height / (heights.max() or 1.0)
    except DescriptionError as error:
        raise node.error(f"{file} cannot be used as a heightmap: {error}") from None
    if not SIDES[0] <= min(length, width) <= max(length, width) <= SIDES[1]:
        raise node.error(f"it covers {length:g} x {width:g} m; give a <size> from {SIDES[0]:g} to {SIDES[1]:g} m")
    for remark in remarks:
        report.add("assumed", f"{file.name}: {remark}", owner)
    return np.ascontiguousarray(heights[::-1]), (length, width)


def first_channel(file: Path) -> Floats:
    with open_image(file, least_side=2) as image:
        return np.array(image if is_grey(image.mode) else image.convert("RGBA").getchannel(0), dtype=np.float64)


def read_dem(file: Path, size: list[float] | None, remarks: list[str]) -> tuple[Floats, Size]:
    """The lowest point keeps its elevation, and the highest is the third of `size` above it."""
    heights, span = read_geotiff(file, remarks, needs_size=not size, needs_unit=False) or (first_channel(file), None)
    if not (known := np.isfinite(heights)).any():
        raise DescriptionError("every pixel is NaN or marked as having no data")
    lowest = heights[known].min()
    if not known.all():
        remarks.append(f"its {np.count_nonzero(~known):,} pixels with no data are as low as its lowest")
    relief = np.where(known, heights - lowest, 0.0)
    if not size:
        if span is None:
            raise DescriptionError("it has no scale of its own; give a <size>")
        return lowest + relief, span
    if (side := max(relief.shape)) != min(relief.shape):
        check_pixels(side, side)
        remarks.append("it is made square with low ground to the east or south, as in Gazebo")
        relief = np.pad(relief, [(0, side - count) for count in relief.shape])
    return lowest + relief * (size[2] / (relief.max() or 1.0)), (size[0], size[1])
