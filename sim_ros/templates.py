"""Messages of a fixed layout, serialized once, so that each later one costs only the copying of its numbers."""

import struct
from collections.abc import Callable
from itertools import pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sim_ros.messages import Message, Time, serialize

BASE = 126  # any bytes from 1 to this are ASCII text, and make finite numbers of every type


class Template:
    """`fill(time_ns, *values)` gives the bytes of `build(stamp, values)`.

    `layout` is the values' format for `struct`, such as "3d" or "f12s". `build` may put each in any fields of that
    very type, or in none, but must not compute with it. Where the bytes go is found by serializing a few messages whose
    every byte spells a digit of its own place among the values.
    """

    def __init__(self, layout: str, build: Callable[[Message, tuple[Any, ...]], Message]) -> None:
        self._values = struct.Struct("<iI" + layout)

        def probe(digits: NDArray[np.int64]) -> NDArray[np.int64]:
            seconds, nanoseconds, *values = self._values.unpack((digits + 1).astype(np.uint8).tobytes())
            return np.frombuffer(serialize(build(Time(seconds, nanoseconds), tuple(values))), np.uint8).astype(np.int64)

        size = self._values.size
        places, weight = np.arange(size) + 1, 1
        plain = probe(0 * places)
        found = np.zeros_like(plain)  # for each byte of a message, its place among the values; zero if it is constant
        while weight <= size:
            found += weight * (probe(places // weight % BASE) - plain)
            weight *= BASE
        self._constants = plain.astype(np.uint8).tobytes()
        sources = np.where(
            found, found - 1, size + np.arange(len(plain))
        ).tolist()  # among the values, then the constants
        ends = [0, *(np.flatnonzero(np.diff(sources) != 1) + 1), len(sources)]
        runs = [slice(sources[first], sources[end - 1] + 1) for first, end in pairwise(ends)]
        self._pieces = itemgetter(slice(0), *runs)  # with a single item it would not give a tuple

    def fill(self, time_ns: int, *values: Any) -> bytes:
        packed = self._values.pack(time_ns // 1_000_000_000, time_ns % 1_000_000_000, *values)
        return b"".join(self._pieces(packed + self._constants))
