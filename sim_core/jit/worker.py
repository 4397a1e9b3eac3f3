"""A process that compiles the stages it is sent, for `workers`."""

import os
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection


def serve(descriptor: int) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from sim_core.jit.shortcuts import take_shortcuts

    take_shortcuts()
    with Connection(descriptor) as parent:
        while True:
            parent.send_bytes(_compile(*parent.recv()))


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


def _compile(module: str, symbol: str, entry: str) -> bytes:
    """Empty if that fails, or if the stage here is not the parent's. The parent then tries, and sees any error."""
    from sim_core.jit.cache import entry_name, pack
    from sim_core.jit.stages import engine_stages

    with suppress(Exception):
        import_module(module)
        for each in engine_stages:
            if each.symbol == symbol and entry_name(symbol, digest := each.fingerprint().digest) == entry:
                return pack(code) if (code := each.compile(digest)).is_portable else b""
    return b""
