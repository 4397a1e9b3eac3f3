"""From light to a colour image's bytes: exposure, mosaic, shot and read noise, gain, demosaicing and gamma."""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Final

import numpy as np
from numpy.typing import NDArray

from sim_core.description.sensors.camera import Chip
from sim_core.description.sensors.lens import MOST_SIDE
from sim_core.jit.kernel import inline, kernel
from sim_core.jit.stages import stage
from sim_core.jit.structs import Byte, Single, Struct, Table
from sim_core.maths.gathers import lane_at, load, store, with_lane
from sim_core.maths.lanes import WIDTH, any_lane, singles, where
from sim_core.maths.vectors import Vec3, bounded, dot
from sim_core.rigid.sampling.noise import uniform
from sim_core.sensors.imaging.optics import TILE_HEIGHT, Grid, allocate_planes, images_in, load_vectors
from sim_core.sensors.rays.intrinsics import on_stack

Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]
ByBands = Callable[[Callable[[int, int], None]], None]  # which shares out a stage's bands among threads

LUMINANCE = 0.2126, 0.7152, 0.0722  # of sRGB's primaries
MID_GREY = 0.18
FEW_ELECTRONS = 50.0  # with more, Poisson's distribution is taken to be normal, which is far quicker to draw
RAW: Final = 3  # the plane of a signal that has one value a pixel
STEPS: Final = 65535  # of the converter

row_of_noise = on_stack(Single, MOST_SIDE + WIDTH)


class Exposure(Struct):
    grid: Grid
    filters: Table[Vec3]  # what each of the top left four pixels takes of the light; none if each takes all three
    exposure: float
    full_well: float  # electrons, or zero
    read_noise: float  # electrons
    gain: float
    pixel_noise: float  # steps of a byte
    curve: Table[Byte]  # for each step of the converter
    deviates: Table[Single]  # standard normal numbers, for each value of the signal or, later, of the image
    seed: int  # of the counts of few electrons


def develop(grid: Grid, light: Table[Single], chip: Chip, random: np.random.Generator, by_bands: ByBands) -> Bytes:
    """To (height, width, 3), or one value a pixel if raw or mono.

    `light` is three planes of shares of white, and one to spare. All are overwritten.
    """
    shot = Exposure(grid=grid, gain=chip.gain, full_well=chip.full_well or 0.0, read_noise=chip.read_noise)
    shot.exposure = chip.exposure or MID_GREY / chip.gain / max(_mean_luminance(grid, light), 1e-6)
    shot.pixel_noise, shot.curve = 255 * chip.pixel_noise, _tone_curve(chip.gamma)
    is_colour = chip.encoding in ("rgb8", "bgr8")
    if chip.encoding == "mono8":
        shot.filters = Table.of(Vec3, 4 * [LUMINANCE])
    elif chip.mosaic or not is_colour:
        shot.filters = Table.of(Vec3, [[letter == own for own in "rgb"] for letter in _pattern_of(chip)])
    if chip.full_well:
        shot.deviates = deviates_for(grid, 3 if is_colour and not chip.mosaic else 1, random)
        shot.seed = int(shot.deviates.array[:2].view(np.uint32).sum())
    by_bands(partial(_expose, shot, light))
    if is_colour and chip.mosaic:
        _demosaic(grid, light, chip, by_bands)
    image = np.empty((grid.height, grid.width, 3)[: 2 + is_colour], np.uint8)
    if chip.pixel_noise:
        shot.deviates = deviates_for(grid, 3 if is_colour else 1, random)
    by_bands(partial(_encode, shot, light, 3 if is_colour else 1, Table.over(Byte, image.reshape(-1))))
    return image


def deviates_for(grid: Grid, planes: int, random: np.random.Generator) -> Table[Single]:
    """(height, width, planes). Stored runs hold only the generator's seed, so the order must stay as it is."""
    return Table.over(Single, random.standard_normal(grid.height * grid.width * planes, np.float32))


@inline
def copy_row(grid: Grid, deviates: Table[Single], row: int, plane: int, planes: int, out: Table[Single]) -> None:
    """Of one plane, with enough to fill the last lanes."""
    for column in range(grid.width + WIDTH):
        out[column] = deviates[(row * grid.width + min(column, grid.width - 1)) * planes + plane]


def demosaic(grid: Grid, raw: Bytes, chip: Chip) -> Bytes:
    planes = allocate_planes(grid, RAW + 1)
    images_in(grid, planes)[RAW] = raw
    _demosaic(grid, planes, chip, lambda work: work(0, grid.bands))
    return np.rint(np.dstack(tuple(images_in(grid, planes)[:RAW]))).astype(np.uint8)


def _pattern_of(chip: Chip) -> str:
    """The filters over the top left four pixels, row by row."""
    return chip.encoding[6:10] if chip.encoding.startswith("bayer") else "rggb"


def _mean_luminance(grid: Grid, light: Table[Single]) -> float:
    return sum(
        share * float(plane.mean()) for share, plane in zip(LUMINANCE, images_in(grid, light)[:RAW], strict=True)
    )


def _demosaic(grid: Grid, planes: Table[Single], chip: Chip, by_bands: ByBands) -> None:
    raw = Table.over(Single, planes.array[RAW * grid.plane :])
    by_bands(partial(_interpolate, grid, raw, _pattern_of(chip).index("r"), planes))


@inline
def rows_of(grid: Grid, first_band: int, end_band: int) -> range:
    return range(first_band * TILE_HEIGHT, min(end_band * TILE_HEIGHT, grid.height))


@kernel
def _poisson(mean: float, chance: float) -> float:
    """The count at which the distribution's sum passes a uniform number."""
    count, term = 0.0, math.exp(-mean)
    while chance > term > 0.0:
        count, chance = count + 1.0, chance - term
        term *= mean / count
    return count


@inline
def _counted(shot: Exposure, mean: float, deviates: float, place: int) -> float:
    """The electrons that are read from the lanes from a place on."""
    few = mean < FEW_ELECTRONS
    counts = mean + math.sqrt(mean + shot.read_noise * shot.read_noise) * deviates
    if any_lane(few):
        drawn = mean
        for lane in range(WIDTH):
            if lane_at(mean, lane) < FEW_ELECTRONS:
                chance = uniform(shot.seed, 0, place + lane)
                drawn = with_lane(drawn, lane, _poisson(lane_at(mean, lane), chance))
        counts = where(few, drawn + deviates * shot.read_noise, counts)
    return counts


@stage
def _expose(shot: Exposure, planes: Table[Single], first_band: int, end_band: int) -> None:
    """Turns light into the signal, from 0 to 1, in place. Under filters, that goes in the spare plane."""
    grid, is_filtered, weights = shot.grid, len(shot.filters) > 0, singles(Vec3(0.0, 0.0, 0.0))
    noise, planes_used = row_of_noise(grid.width + WIDTH), 1 if is_filtered else 3
    full_well = shot.full_well if shot.full_well > 0.0 else 1.0
    exposure, gain = singles(shot.exposure * full_well), singles(shot.gain / full_well)
    for row in rows_of(grid, first_band, end_band):
        for lane in range(WIDTH if is_filtered else 0):
            weights = with_lane(weights, lane, shot.filters[2 * (row & 1) + (lane & 1)])
        for plane in range(planes_used):
            if shot.full_well > 0.0:
                copy_row(grid, shot.deviates, row, plane, planes_used, noise)
            for column in range(0, grid.width, WIDTH):
                place = plane * grid.plane + row * grid.pitch + column
                light = dot(weights, load_vectors(grid, planes, place)) if is_filtered else load(planes, place)
                signal = light * exposure
                if shot.full_well > 0.0:
                    signal = _counted(
                        shot, signal, load(noise, column), (plane * grid.height + row) * MOST_SIDE + column
                    )
                store(planes, place + RAW * grid.plane * is_filtered, min(max(signal * gain, 0.0), 1.0))


@stage
def _interpolate(grid: Grid, raw: Table[Single], red: int, out: Table[Single], first_band: int, end_band: int) -> None:
    """Bilinear: a missing colour is the mean of the nearest pixels that have it. `red` is its place in the pattern."""
    for row in rows_of(grid, first_band, end_band):
        here, above = row * grid.pitch, abs(row - 1) * grid.pitch
        below = (row + 1 if row + 1 < grid.height else row - 1) * grid.pitch
        own, other = (0, 2 * grid.plane) if row & 1 == red >> 1 else (2 * grid.plane, 0)  # the row's colour
        for column in range(grid.width):
            left, right = abs(column - 1), column + 1 if column + 1 < grid.width else column - 1
            pixel = here + column
            across, down = raw[here + left] + raw[here + right], raw[above + column] + raw[below + column]
            if (column ^ row ^ red ^ red >> 1) & 1:
                out[own + pixel], out[grid.plane + pixel], out[other + pixel] = 0.5 * across, raw[pixel], 0.5 * down
            else:
                corners = raw[above + left] + raw[above + right] + raw[below + left] + raw[below + right]
                out[own + pixel], out[grid.plane + pixel] = raw[pixel], 0.25 * (across + down)
                out[other + pixel] = 0.25 * corners


@stage
def _encode(
    shot: Exposure, signal: Table[Single], planes: int, out: Table[Byte], first_band: int, end_band: int
) -> None:
    grid, curve, width = shot.grid, shot.curve, shot.grid.width
    for row in rows_of(grid, first_band, end_band):
        first, end = row * width * planes, (row + 1) * width * planes
        for plane in range(planes):
            source = (plane if planes > 1 else RAW) * grid.plane + row * grid.pitch
            for column in range(width):
                out[first + column * planes + plane] = curve[int(signal[source + column] * float(STEPS) + 0.5)]
        if shot.pixel_noise > 0.0:
            for place in range(first, end):
                out[place] = int(bounded(out[place] + shot.deviates[place] * shot.pixel_noise + 0.5, 255.0))


@lru_cache(maxsize=16)
def _tone_curve(gamma: float | None) -> Table[Byte]:
    light = np.arange(STEPS + 1) / STEPS
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return Table.of(Byte, np.rint(255 * (light ** (1 / gamma) if gamma else srgb)))
