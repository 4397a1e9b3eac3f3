"""Keeps each stage's machine code on disk, under its fingerprint. An entry that is damaged counts as missing."""

import hashlib
import pickle
import re
import zlib
from functools import cache
from pathlib import Path

from numba.core import serialize
from numba.core.registry import cpu_target

from sim_core.host.cache import cache_root, read_entry, write_entry
from sim_core.jit.compiler import MachineCode

SEAL_BYTES = hashlib.sha256().digest_size


def kernels_folder() -> Path:
    return cache_root() / "kernels"


@cache
def _processor() -> int:
    return zlib.crc32(repr(cpu_target.target_context.codegen().magic_tuple()).encode())


def entry_name(symbol: str, digest: str) -> str:
    """It ends as numba's own do, so that what clears numba's caches finds these too."""
    label = re.sub(r"[^\w.]", "", ".".join(symbol.split(".")[-2:]), flags=re.ASCII)
    return f"{label[:100]}-{digest}-{_processor():08x}.nbi"


def pack(code: MachineCode) -> bytes:
    return zlib.compress(serialize.dumps(tuple(code)), 1)


def unpack(packed: bytes) -> MachineCode:
    return MachineCode(*pickle.loads(zlib.decompress(packed)))


def read_code(name: str) -> bytes:
    """Packed, or empty."""
    content = read_entry(kernels_folder() / name)
    return packed if content[:SEAL_BYTES] == _seal(name, packed := content[SEAL_BYTES:]) else b""


def write_code(name: str, packed: bytes) -> None:
    write_entry(kernels_folder() / name, _seal(name, packed) + packed, "Compiled code")


def _seal(name: str, packed: bytes) -> bytes:
    """With the name in it, since another entry's code would crash as surely as damaged code."""
    return hashlib.sha256(name.encode() + packed).digest()
