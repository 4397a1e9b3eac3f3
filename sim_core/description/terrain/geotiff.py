"""Heights and their scale from a TIFF. GDAL decodes the pixels, the no-data mask and the coordinate system."""

import math
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..data import Floats
from ..errors import DescriptionError
from ..geometry.grids import MOST_POINTS, Size, check_pixels
from ..units import sizes

# A band's unit is free text. These spellings are in lower case, with only their letters.
METRE = ("metre", "metres", "meter", "meters")
PREFIXES = {"": "", "k": "kilo", "c": "centi", "m": "milli"}
SPELLINGS = {
    **{f"{p}m": (f"{p}m", *(word + end for end in METRE)) for p, word in PREFIXES.items()},
    "ft": ("ft", "foot", "feet", "internationalfoot"),
    "ftUS": ("usft", "ftus", "footus", "ussurveyfoot", "ussurveyfeet"),
}
METRES = {name: size for unit, size in sizes(*SPELLINGS).items() for name in SPELLINGS[unit]}
MOST_DISTORTION = 0.01  # a projection truer than this, such as UTM, is taken at its word
MOST_SKEW = math.radians(1.0)
LEAST_BARE_PIXEL = 1e-3  # with no coordinate system, a smaller pixel is likelier to be in degrees than in metres


def read_geotiff(
    file: Path, remarks: list[str], *, needs_size: bool, needs_unit: bool
) -> tuple[Floats, Size | None] | None:
    """Metres with north at the top and NaN for no data, and the size that they span. None for a mere picture."""
    import rasterio

    try:
        with warnings.catch_warnings(), rasterio.Env(GDAL_CACHEMAX=32):
            warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
            # Naming the driver shuts out formats such as VRT, which can point at other files and hosts.
            with rasterio.open(file, driver="GTiff") as source:
                placed = not source.transform.is_identity
                if not (placed or source.crs) and source.nodata is None and source.dtypes[0] in ("uint8", "uint16"):
                    return None
                check_bands(source, remarks)
                heights = source.read(1, out_dtype=np.float64)
                heights[source.read_masks(1) == 0] = np.nan
                if source.nodata is None:
                    blank_placeholders(heights)
                unit = vertical_unit(source, remarks) if needs_unit else 1.0
                heights *= source.scales[0] * unit
                heights += source.offsets[0] * unit
                if not placed:
                    return heights, None
                return north_up(heights, source.transform, remarks), span(source, remarks) if needs_size else None
    except rasterio.errors.RasterioError as error:
        raise DescriptionError(f"it is not a whole TIFF file ({error.__cause__ or error})") from None


def blank_placeholders(heights: Floats) -> None:
    """The usual values for no data, which files often hold without saying so."""
    heights[(heights == -9999) | (heights == -32767) | (heights == -32768) | (np.abs(heights) > 1e30)] = np.nan


def check_bands(source: Any, remarks: list[str]) -> None:
    check_pixels(source.width, source.height)
    roles = [role.name for role in source.colorinterp]
    if roles[0] in ("red", "palette"):
        raise DescriptionError("it holds colours, not heights. Export the raw data, not the rendered image")
    if source.dtypes[0].startswith("complex"):
        raise DescriptionError("it holds complex numbers, not heights")
    if math.prod(source.block_shapes[0]) * source.count > 4 * MOST_POINTS:
        raise DescriptionError(f"its {source.count} bands are stored in blocks too large to read; save one band")
    if (bands := len(roles) - roles.count("alpha")) > 1:
        remarks.append(f"the first of its {bands} bands is the height")


def vertical_unit(source: Any, remarks: list[str]) -> float:
    """In metres. GDAL gives the unit of a vertical coordinate system as the band's."""
    if named := source.units[0]:
        if (letters := re.sub("[^a-z]", "", named.lower())) not in METRES:
            raise DescriptionError(f"its heights are in {named!r}, which is no known unit of length. Give `height`")
        return METRES[letters]
    if source.crs and not source.crs.is_geographic and source.crs.units_factor[1] != 1:
        name, factor = source.crs.units_factor
        remarks.append(f"it names no unit of height, so that of its map is used ({name}); if that is wrong give height")
        return float(factor)
    return 1.0


def north_up(heights: Floats, transform: Any, remarks: list[str]) -> Floats:
    """Flips the grid so that it is not the mirror image of the ground. A turned grid stays turned."""
    across = -1 if transform.a < 0 else 1
    if abs(turn := math.degrees(math.atan2(across * transform.d, across * transform.a))) > 0.01:
        remarks.append(f"+x is along its rows, which run {turn:.3g} degrees anticlockwise from east")
    return heights[:: 1 if across * transform.determinant < 0 else -1, ::across]


def span(source: Any, remarks: list[str]) -> Size:
    """Between the outermost samples, which are a pixel apart whether a pixel is an area or a point."""
    transform, crs = source.transform, source.crs
    steps = np.array([[transform.a, transform.d], [transform.b, transform.e]])  # to the next column and row
    if not crs:
        if (pixel := np.linalg.norm(steps[0])) < LEAST_BARE_PIXEL:
            raise DescriptionError(
                f"it has no coordinate system, and pixels of {pixel:.3g} may be degrees. Give `size`"
            )
    elif crs.is_geographic:
        steps = ground_steps(source)
        remarks.append("its degrees are turned into metres at its centre")
    else:
        steps *= crs.units_factor[1]
        if crs.is_projected and np.isfinite(true := ground_steps(source)).all():
            stretch = np.linalg.norm(steps, axis=1) / np.linalg.norm(true, axis=1)
            if np.abs(stretch - 1).max() > MOST_DISTORTION:
                steps = true
                remarks.append(f"its projection stretches the ground {stretch[0]:.3f} x {stretch[1]:.3f}, now undone")
    along_x, along_y = (float(length) for length in np.linalg.norm(steps, axis=1))
    if not abs(steps[0] @ steps[1]) < math.sin(MOST_SKEW) * along_x * along_y:
        raise DescriptionError(
            "its pixels are not rectangles on the ground. Reproject it with gdalwarp, or give `size`"
        )
    return along_x * (source.width - 1), along_y * (source.height - 1)


def ground_steps(source: Any) -> Floats:
    """(2, 3) metres across the central pixel, on the file's own planet. NaN if that pixel is not on it."""
    from rasterio._err import CPLE_BaseError
    from rasterio.warp import transform

    figure = re.search(r'(?:SPHEROID|ELLIPSOID)\["[^"]*",([^,]+),([^,\]]+)', source.crs.to_wkt())
    if figure is None:
        return np.full((2, 3), np.nan)
    radius, inverse_flattening = float(figure[1]), float(figure[2])
    polar = radius * (1 - 1 / inverse_flattening) if inverse_flattening else radius
    columns, rows = source.width / 2 + np.array([-0.5, 0.5, 0, 0]), source.height / 2 + np.array([0, 0, -0.5, 0.5])
    x, y, _ = np.reshape(source.transform, (3, 3)) @ [columns, rows, np.ones(4)]
    try:
        points = np.transpose(transform(source.crs, f"+proj=geocent +a={radius} +b={polar}", x, y, np.zeros(4)))
    except CPLE_BaseError:
        return np.full((2, 3), np.nan)
    return points[1::2] - points[::2]
