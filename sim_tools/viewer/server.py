"""A viser server that only this machine's own pages can reach, and that prints nothing."""

import contextlib
import errno
import functools
import io
import logging
import re
import socket
import threading
import time
from unittest.mock import patch

import viser
import websockets.asyncio.server

HOST = "127.0.0.1"
PORTS_TRIED = 100
STOP_PATIENCE = 0.3  # s
LAST_WORDS = 0.15  # s, for the messages that viser would drop as it stops

# A browser lets any site open a websocket to 127.0.0.1, and names that site in the Origin header (RFC 6455, 10.2).
# Any local port will do, for the sake of `ssh -L`. Clients other than browsers send no Origin.
LOCAL_ORIGINS = [re.compile(r"https?://(127\.0\.0\.1|localhost|\[::1\])(:\d+)?"), None]

# Browsers open connections ahead of need, and may send nothing on them. websockets logs a traceback for each.
LOGGER = logging.getLogger("websockets.viewer")
LOGGER.addFilter(lambda record: record.msg != "opening handshake failed")

# viser works out its type hints anew for each node that is added, which is most of the cost of redrawing a rut.
if (_props := vars(viser).get("_assignable_props_api")) is not None and hasattr(_props, "get_type_hints"):
    _props.get_type_hints = functools.cache(_props.get_type_hints)


def free_port(first: int) -> int:
    """The first free port from `first` on. viser searches too, but hangs if it finds none."""
    for port in range(first, min(first + PORTS_TRIED, 65536)):
        try:
            with socket.create_server((HOST, port)):
                return port
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise OSError(f"The viewer cannot listen on {HOST}:{port}: {error.strerror}.") from error
    raise OSError(f"The viewer found no free port from {first} on. Choose another, below 65536.")


class LocalServer(viser.ViserServer):
    def __init__(self, port: int, label: str) -> None:
        # viser has no setting for the origins or for its banner.
        serve = functools.partial(websockets.asyncio.server.serve, origins=LOCAL_ORIGINS, logger=LOGGER)
        with patch.object(websockets.asyncio.server, "serve", serve), contextlib.redirect_stdout(io.StringIO()):
            super().__init__(HOST, free_port(port), label, verbose=False)

    def request_share_url(self, verbose: bool = True) -> None:
        """Refuses. viser would open a public tunnel for any client that asks, even with its share button hidden."""

    def stop(self) -> None:
        """Stops listening. viser waits up to 6 s for a browser that does not answer, which would hold up Ctrl-C."""
        if clients := self.get_clients():
            self.flush()
            for client in clients.values():
                client.flush()
            time.sleep(LAST_WORDS)
        stopping = threading.Thread(target=super().stop, daemon=True)
        with contextlib.redirect_stdout(io.StringIO()):
            stopping.start()
            stopping.join(STOP_PATIENCE)
