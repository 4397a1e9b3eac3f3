"""Opens an image, once its size is known to be within the limit."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import DescriptionError, prefixed
from ..geometry.grids import MOST_SIDE, check_pixels

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile


@contextmanager
def open_image(file: Path, least_side: int) -> Iterator["ImageFile"]:
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # the limit below is tighter
            image = Image.open(file)
        with image:
            check_pixels(*image.size, least_side)
            yield image
    except Image.DecompressionBombError:
        raise DescriptionError(f"it has far more pixels than the limit of {MOST_SIDE} x {MOST_SIDE}") from None
    except UnidentifiedImageError:
        raise DescriptionError("it is not in an image format that can be read; save it as PNG") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise DescriptionError(str(error)) from None


def checked_image(file: Path) -> Path:
    with prefixed(file), open_image(file, 1) as image:
        image.load()
        if image.mode in ("F", "I") and image.format != "PNG":
            raise ValueError("its 32-bit numbers have no set white; save it as PNG")
    return file


def is_grey(mode: str) -> bool:
    """Whether Pillow's mode has one channel of any depth."""
    return mode in ("L", "F") or mode.startswith("I")
