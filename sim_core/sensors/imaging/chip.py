"""From light to a colour image's bytes: exposure, mosaic, shot and read noise, gain, demosaicing and gamma."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from sim_core.description.sensors.camera import Chip

Singles = NDArray[np.float32]
Bytes = NDArray[np.uint8]

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # of sRGB's primaries
MID_GREY = 0.18
FEW_ELECTRONS = 50.0  # with more, Poisson's distribution is taken to be normal, which is far quicker to draw
STEPS = 65535  # of the converter


def develop(light: Singles, chip: Chip, random: np.random.Generator) -> Bytes:
    """From (height, width, 3) shares of white, to red, green and blue, or to one value a pixel if raw or mono."""
    exposure = chip.exposure or MID_GREY / chip.gain / max(float(_luminance(light).mean()), 1e-6)
    if chip.encoding == "mono8":
        light = _luminance(light)
    elif chip.mosaic or chip.encoding.startswith("bayer"):
        light = _filtered(light, pattern_of(chip))
    signal = light * np.float32(exposure)
    if chip.full_well:
        signal = _count_electrons(signal * np.float32(chip.full_well), chip, random) / np.float32(chip.full_well)
    signal = np.clip(signal * np.float32(chip.gain), 0.0, 1.0)
    if chip.mosaic and chip.encoding in ("rgb8", "bgr8"):
        signal = demosaic(signal, pattern_of(chip))
    image = _tone_curve(chip.gamma).take((signal * np.float32(STEPS) + np.float32(0.5)).astype(np.uint16))
    if chip.pixel_noise:
        noise = random.standard_normal(image.shape, np.float32) * np.float32(255 * chip.pixel_noise)
        image = np.clip(np.rint(image + noise), 0, 255).astype(np.uint8)
    return image


def pattern_of(chip: Chip) -> str:
    """The filters over the top left four pixels, row by row."""
    return chip.encoding[6:10] if chip.encoding.startswith("bayer") else "rggb"


def _luminance(light: Singles) -> Singles:
    """Not a product of matrices, whose rounding would depend on the threads of the BLAS."""
    return light[..., 0] * LUMINANCE[0] + light[..., 1] * LUMINANCE[1] + light[..., 2] * LUMINANCE[2]


def _filtered(light: Singles, pattern: str) -> Singles:
    raw = np.empty(light.shape[:2], np.float32)
    for place, letter in enumerate(pattern):
        raw[place // 2 :: 2, place % 2 :: 2] = light[place // 2 :: 2, place % 2 :: 2, "rgb".index(letter)]
    return raw


def _count_electrons(mean: Singles, chip: Chip, random: np.random.Generator) -> Singles:
    few, deviates = mean < FEW_ELECTRONS, random.standard_normal(mean.shape, np.float32)
    counts = mean + np.sqrt(mean + np.float32(chip.read_noise**2)) * deviates
    counts[few] = random.poisson(mean[few]) + chip.read_noise * deviates[few]
    return counts


def demosaic(raw: Singles, pattern: str) -> Singles:
    """Bilinear: a missing colour is the mean of the nearest pixels that have it."""
    padded, image = np.pad(raw, 1, "reflect"), np.empty((*raw.shape, 3), np.float32)
    across, down = 0.5 * (padded[:, :-2] + padded[:, 2:]), 0.5 * (padded[:-2, 1:-1] + padded[2:, 1:-1])
    diagonal, across = 0.5 * (across[:-2] + across[2:]), across[1:-1]
    for place, letter in enumerate(pattern):
        here = np.s_[place // 2 :: 2, place % 2 :: 2]
        if letter == "g":
            found = {pattern[place ^ 1]: across[here], pattern[place ^ 2]: down[here]}
        else:
            found = {"g": 0.5 * (across[here] + down[here]), pattern[place ^ 3]: diagonal[here]}
        for other, values in (found | {letter: raw[here]}).items():
            image[(*here, "rgb".index(other))] = values
    return image


@lru_cache(maxsize=16)
def _tone_curve(gamma: float | None) -> Bytes:
    light = np.arange(STEPS + 1) / STEPS
    srgb = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.rint(255 * (light ** (1 / gamma) if gamma else srgb)).astype(np.uint8)
