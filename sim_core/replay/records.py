"""A journal on disk: a first line with its version, and then records, each whole by itself. Nothing is pickled.

A record is its kind in one byte, its length in eight and its CRC-32 in four, little-endian, and then zlib's compression
of a line of JSON and of the .npy arrays that the line names.
"""

import io
import json
import re
import struct
import zlib
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sim_core.errors import RecordingError
from sim_core.rigid.model.declared import Arrays

FORMAT = 1  # raise it with any change to the records, to the rows of inputs or to a snapshot's format
FILE_NAME = "grouser.journal"
FIRST_LINE = b"grouser journal %d\n" % FORMAT
FRAMING = struct.Struct("<BQI")


class Kind(IntEnum):
    ENTITIES = 1  # robots and objects, which are numbered as they come; the first also has the rest of the world
    CHAPTER = 2  # the start, or a change made between two steps
    SNAPSHOT = 3  # of the chapter that follows
    STEPS = 4  # inputs, and checks of the state
    END = 5


def pack(kind: Kind, head: dict[str, Any], arrays: Arrays) -> bytes:
    content = io.BytesIO()
    content.write(json.dumps([head, list(arrays)]).encode() + b"\n")
    for array in arrays.values():
        np.save(content, array, allow_pickle=False)
    payload = zlib.compress(content.getbuffer(), 1)
    return FRAMING.pack(kind, len(payload), zlib.crc32(payload, kind)) + payload


class Record(NamedTuple):
    kind: int
    payload: bytes

    def open(self) -> tuple[dict[str, Any], Arrays]:
        content = io.BytesIO(zlib.decompress(self.payload))
        head, names = json.loads(content.readline())
        return head, {name: np.load(content, allow_pickle=False) for name in names}


def read_records(path: Path) -> Iterator[Record]:
    """Up to the first that is cut short or damaged."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if not (version := re.fullmatch(rb"grouser journal (\d+)\n", file.readline(32))):
            raise RecordingError(f"{path}: is not a Grouser journal, or is damaged at its start")
        if int(version[1]) != FORMAT:
            raise RecordingError(
                f"{path}: is of format version {int(version[1])}, and this Grouser reads version {FORMAT}. "
                "Replay it with the release that recorded it."
            )
        while len(framing := file.read(FRAMING.size)) == FRAMING.size:
            kind, length, checksum = FRAMING.unpack(framing)
            if length > size - file.tell() or zlib.crc32(payload := file.read(length), kind) != checksum:
                return
            yield Record(kind, payload)
