"""Images as image_transport's `compressed` and `compressedDepth` plug-ins decode them.

Each function gives a CompressedImage's `format` and `data`. The format starts with the encoding that is to be restored.
"""

import io
import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]

JPEG_QUALITY = 95  # the plug-in's default
DEPTH_HEADER = struct.Struct("<iff")  # its ConfigHeader: 0, then a and b of depth = a / (value - b)
LARGEST = 65535


def jpeg(encoding: str, pixels: Pixels) -> tuple[str, bytes]:
    """The format ends with the order of colours that OpenCV reads a file in, whatever the image's own."""
    picture = Image.fromarray(pixels[..., ::-1] if encoding == "bgr8" else pixels)
    picture.save(file := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return f"{encoding}; jpeg compressed {'bgr8' if pixels.ndim == 3 else 'mono8'}", file.getvalue()


def png(encoding: str, pixels: Pixels) -> tuple[str, bytes]:
    """For what JPEG would spoil, such as labels and Bayer mosaics. Colours are red, green and blue."""
    return f"{encoding}; png compressed {'bgr8' if pixels.ndim == 3 else ''}", _png_file(pixels)


def depth(encoding: str, pixels: Pixels) -> tuple[str, bytes]:
    """Millimetres are kept as they are. Metres become 16 bits of inverse depth, in which zero is no depth.

    The nearest pixel takes the largest value, where the plug-in's fixed scale drops all that is beyond 10 m.
    """
    scale = 0.0
    if encoding == "32FC1":
        pixels = np.where(pixels > 0.0, pixels, np.float32(np.inf))
        scale = LARGEST * min(float(pixels.min()), 1e6)
        pixels = np.rint(scale / pixels).astype(np.uint16)
    return f"{encoding}; compressedDepth png", DEPTH_HEADER.pack(0, scale, 0.0) + _png_file(pixels)


def _png_file(pixels: Pixels) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1, compress_type=zlib.Z_RLE)
    return file.getvalue()
