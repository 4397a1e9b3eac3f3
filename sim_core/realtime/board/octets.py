"""Bytes in kernels: little-endian numbers, the CRC, and the stuffing that marks off frames on a serial line."""

import numpy as np

from sim_core.jit.kernel import inline, kernel
from sim_core.jit.structs import Byte, Table

LONGEST_RUN = 255  # the stuffing's code for 254 bytes with no zero after them


def _crc_of_byte(remainder: int) -> int:
    for _ in range(8):
        remainder = (remainder >> 1) ^ (0xEDB88320 if remainder & 1 else 0)
    return remainder


_CRC_OF_BYTE = np.array([_crc_of_byte(byte) for byte in range(256)], np.int64)


@inline
def byte_at(octets: Table[Byte], place: int) -> int:
    """As a signed word: numba turns a mix of signed and unsigned words into a float."""
    return int(np.int64(octets[place]))


@inline
def integer_at(octets: Table[Byte], place: int, size: int) -> int:
    value = 0
    for index in range(size):
        value |= byte_at(octets, place + index) << (8 * index)
    return value


@inline
def double_at(octets: Table[Byte], place: int) -> float:
    return float(np.int64(integer_at(octets, place, 8)).view(np.float64))


@inline
def put_integer(octets: Table[Byte], place: int, size: int, value: int) -> int:
    """Like the two below, it returns the place after the number."""
    for index in range(size):
        octets[place + index] = (value >> (8 * index)) & 0xFF
    return place + size


@inline
def put_single(octets: Table[Byte], place: int, value: float) -> int:
    return put_integer(octets, place, 4, int(np.int64(np.float32(value).view(np.int32))))


@inline
def put_double(octets: Table[Byte], place: int, value: float) -> int:
    return put_integer(octets, place, 8, int(np.float64(value).view(np.int64)))


@kernel
def crc32(octets: Table[Byte], length: int) -> int:
    """That of zlib and Ethernet."""
    remainder = 0xFFFFFFFF
    for place in range(length):
        remainder = (remainder >> 8) ^ _CRC_OF_BYTE[(remainder ^ byte_at(octets, place)) & 0xFF]
    return remainder ^ 0xFFFFFFFF


def stuffed_length(length: int) -> int:
    """At most, with both zeros."""
    return length + length // (LONGEST_RUN - 1) + 3


@kernel
def stuff(frame: Table[Byte], line: Table[Byte]) -> int:
    """Consistent overhead byte stuffing (Cheshire and Baker 1999), between two zeros. Returns the length.

    The zero in front ends whatever came before, so noise or a frame that was cut short never spoils this one.
    """
    line[0] = 0
    code_place, place = 1, 2
    for index in range(len(frame)):
        if frame[index] != 0:
            line[place] = frame[index]
            place += 1
        if frame[index] == 0 or place - code_place == LONGEST_RUN:
            line[code_place] = place - code_place
            code_place, place = place, place + 1
    line[code_place] = place - code_place
    line[place] = 0
    return place + 1


@kernel
def unstuff(octets: Table[Byte], length: int) -> int:
    """Undo the stuffing of what came between two zeros, in place. Returns the new length."""
    place, code_place, code = 0, 0, LONGEST_RUN
    for index in range(length):
        if index == code_place:
            follows_zero, code = code != LONGEST_RUN, byte_at(octets, index)
            code_place += code
            if follows_zero:
                octets[place] = 0
                place += 1
        else:
            octets[place] = octets[index]
            place += 1
    return place
