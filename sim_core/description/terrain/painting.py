"""Sorts the pixels of a painted map into its listed colours, soft edges included."""

import itertools
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..data import Floats
from ..errors import DescriptionError
from ..files.images import is_grey, open_image

Mask = NDArray[np.bool_]
Labels = NDArray[np.int8]

CLEAR, UNKNOWN = -1, -2
NEAR = 24.0  # the distance in red, green and blue, each out of 255, within which a colour is taken for a listed one
MEETING = 120.0  # the same from a blend of two, where three colours meet and all may be in one pixel
EDGE = 8  # pixels from a soft edge within which both of its colours are found
GAMMAS = (1.0, 2.2)  # programs blend either the stored values or the light that they stand for


def read_labels(file: Path, colours: Floats) -> Labels:
    """Each pixel's row in `colours`, or CLEAR where it is transparent."""
    from PIL import Image, ImageOps

    with open_image(file, least_side=1) as opened:
        lossy, image = opened.format in ("JPEG", "MPO", "WEBP"), ImageOps.exif_transpose(opened)
        if is_grey(image.mode) and image.mode != "L" and np.asarray(image).max() > 255:
            image = Image.fromarray(np.round(np.asarray(image) / 257).clip(0, 255).astype(np.uint8))
        pixels = np.ascontiguousarray(image.convert("RGBA"))
    labels = match(pixels, colours)
    if (labels == UNKNOWN).any():
        settle_edges(labels, pixels, colours, lossy)
    return labels


def match(pixels: NDArray[np.uint8], colours: Floats) -> Labels:
    packed = pixels.view(np.uint32)[..., 0]
    distinct = np.unique(packed)
    found = distinct.view(np.uint8).reshape(-1, 4)
    apart = min((np.linalg.norm(a - b) for a, b in itertools.combinations(colours, 2)), default=np.inf)
    labels = np.full(len(found), UNKNOWN, dtype=np.int8)
    for label, colour in enumerate(colours):
        labels[np.linalg.norm(found[:, :3] - colour, axis=1) <= min(NEAR, apart / 3)] = label
    labels[found[:, 3] < 128] = CLEAR
    return labels[np.searchsorted(distinct, packed)]


def settle_edges(labels: Labels, pixels: NDArray[np.uint8], colours: Floats, lossy: bool) -> None:
    """Gives each pixel that is a blend of two colours around it to the one that it has more of."""
    unknown = labels == UNKNOWN
    if lossy or unknown.mean() > 0.5:
        refuse_strays(unknown & ~dilate(labels >= 0, EDGE), pixels)
    if not lossy:
        refuse_strays(unknown & in_block(pixels.view(np.uint32)[..., 0], 3), pixels)

    # A blend can also happen to be a third listed colour, as mid grey is between black and white. It is then thin.
    thick = in_block(labels, 2)
    where = np.nonzero(unknown | (~thick & (labels >= 0)))
    own, seen = labels[where], pixels[where][:, :3].astype(float)
    masks = (labels == label for label in range(len(colours)))
    present = np.array(
        [np.where(own == UNKNOWN, dilate(mask, EDGE)[where], dilate(mask & thick, EDGE)[where]) for mask in masks]
    )
    settled, misfit = best_blends(seen, own, present, colours)
    if not lossy:  # compression leaves any colour at all beside an edge
        # The tip of a stroke, or a very soft edge, is far from the pure colour but joined to it.
        doubtful = (own == UNKNOWN) & ((misfit > NEAR) | (present.sum(axis=0) < 2))
        if doubtful.any():
            joined = joined_labels(labels, where[0][doubtful], where[1][doubtful], len(colours))
            present[:, doubtful] |= joined
            settled[doubtful], misfit[doubtful] = best_blends(
                seen[doubtful], own[doubtful], present[:, doubtful], colours
            )
        counts = present.sum(axis=0)
        unknown[where] = doubtful & ((counts < 2) | (misfit > np.where(counts > 2, MEETING, NEAR)))
        refuse_strays(unknown, pixels)
    labels[where] = settled


def dilate(mask: Mask, reach: int) -> Mask:
    """The pixels within a square's reach of any in the mask."""
    wide = mask.copy()
    for grown in (wide, wide.T):
        for _ in range(reach):
            grown[1:] |= grown[:-1]
            grown[:-1] |= grown[1:]
    return wide


def joined_labels(labels: Labels, rows: np.ndarray, columns: np.ndarray, count: int) -> Mask:
    """(count, pixels): whether a path of unknown pixels leads from each of these to each label."""
    from scipy import ndimage

    regions, _ = ndimage.label(labels == UNKNOWN, np.ones((3, 3)))
    return np.array([np.isin(regions[rows, columns], regions[dilate(labels == label, 1)]) for label in range(count)])


def best_blends(seen: Floats, own: Labels, present: Mask, colours: Floats) -> tuple[Labels, Floats]:
    """Each pixel's label as a blend of two colours that are present, and how far it is from that blend."""
    settled, misfit = own.copy(), np.where(own == UNKNOWN, np.inf, NEAR)
    for first, second in itertools.combinations_with_replacement(range(len(colours)), 2):
        eligible = own == UNKNOWN if first == second else (own != first) & (own != second)
        (between,) = np.nonzero(present[first] & present[second] & eligible)
        share, distance = unmix(seen[between], colours[first], colours[second])
        better = distance < misfit[between]
        settled[between[better]] = np.where(share[better] < 0.5, first, second)
        misfit[between[better]] = distance[better]
    return settled, misfit


def unmix(seen: Floats, first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """The share of the second colour in the nearest blend of the two, and how far off that blend is."""
    fits = []
    for gamma in GAMMAS:
        start, along = first**gamma, second**gamma - first**gamma
        share = np.clip((seen**gamma - start) @ along / max(float(along @ along), 1e-9), 0, 1)
        blend = np.maximum(start + share[:, None] * along, 0) ** (1 / gamma)
        fits.append(np.array([share, np.linalg.norm(seen - blend, axis=1)]))
    share, distance = np.where(fits[0][1] <= fits[1][1] + 2, *fits)  # greys fit both, within rounding
    return share, distance


def in_block(values: np.ndarray, side: int) -> Mask:
    """The pixels that lie in some square of one value, `side` across."""
    inside = np.zeros(values.shape, dtype=bool)
    rows, columns = (max(count - side + 1, 0) for count in values.shape)
    shifts = [np.s_[row : row + rows, column : column + columns] for row in range(side) for column in range(side)]
    even = np.ones((rows, columns), dtype=bool)
    for shift in shifts:
        even &= values[shift] == values[shifts[0]]
    for shift in shifts:
        inside[shift] |= even
    return inside


def refuse_strays(strays: Mask, pixels: NDArray[np.uint8]) -> None:
    """Names the commonest colour among these pixels, if there are any."""
    if not strays.any():
        return
    packed = pixels.view(np.uint32)[..., 0]
    distinct, counts = np.unique(packed[strays], return_counts=True)
    row, column = np.unravel_index(np.argmax(strays & (packed == distinct[counts.argmax()])), strays.shape)
    red, green, blue, _ = pixels[row, column]
    level = f" (grey level {red})" if red == green == blue else ""
    raise DescriptionError(
        f'its colour "#{red:02x}{green:02x}{blue:02x}"{level}, as at pixel {column}, {row} from the top left, is near '
        "none of those in `soils`. List it there, in quotes, or paint over it"
    )
