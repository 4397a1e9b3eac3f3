"""Keeps each stage's machine code on disk, under its fingerprint."""

import hashlib
import logging
import pickle
import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import compiler, serialize
from numba.core.caching import NullCache

from sim_core.host.cache import cache_root, read_entry, write_entry
from sim_core.jit.kernel import is_engine

SEAL_BYTES = hashlib.sha256().digest_size


@cache
def _announce_once() -> None:
    logging.getLogger("grouser").warning("Compiling the physics for this machine: about a minute, and only this once.")


class StageCache(NullCache):
    """An entry that is missing or damaged is compiled again. A user's own takes a second, so it is not announced."""

    def __init__(self, function: Callable[..., Any], digest: str) -> None:
        self._function, self._digest = function, digest

    def _entry(self, codegen: Any) -> Path:
        """Named as numba names its own, so that what clears numba's caches finds these too."""
        module, name = self._function.__module__.rpartition(".")[2], self._function.__name__
        label, processor = re.sub(r"[^\w.]", "", f"{module}.{name}", flags=re.ASCII), repr(codegen.magic_tuple())
        return cache_root() / "kernels" / f"{label[:100]}-{self._digest}-{zlib.crc32(processor.encode()):08x}.nbi"

    def load_overload(self, _signature: Any, context: Any) -> Any:
        context.refresh()
        content = read_entry(entry := self._entry(context.codegen()))
        if content[:SEAL_BYTES] == _seal(entry, packed := content[SEAL_BYTES:]):
            return compiler.CompileResult._rebuild(context, *pickle.loads(zlib.decompress(packed)))
        if is_engine(self._function):
            _announce_once()
        return None

    def save_overload(self, _signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            entry, packed = self._entry(compiled.codegen), zlib.compress(serialize.dumps(compiled._reduce()), 1)
            write_entry(entry, _seal(entry, packed) + packed, "Compiled code")


def _seal(entry: Path, packed: bytes) -> bytes:
    """With the name in it, since another entry's code would crash as surely as damaged code."""
    return hashlib.sha256(entry.name.encode() + packed).digest()
