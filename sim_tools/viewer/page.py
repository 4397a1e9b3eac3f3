"""The page's own style and script, and what the script reports: the control in hand, and the gamepad's sticks."""

import html
import math
from collections.abc import Callable
from importlib.resources import files

import viser
from viser._messages import RunJavascriptMessage

from sim_tools.viewer.widgets import HELD, id_of


class PageScript:
    """The script is the same for every world, so that no name or message can become code."""

    def __init__(self, server: viser.ViserServer, title: str) -> None:
        self.on_sticks: Callable[[int, list[float]], None] = lambda _client, _sticks: None  # on the event loop
        style, script = (files(__package__).joinpath(name).read_text() for name in ("page.css", "page.js"))
        reports = server.gui.add_text("Reports", "", visible=False)
        reports.on_update(self._hear)
        server.gui.add_html(
            f'<style>{style}</style><p id="grouser" data-title="{html.escape(title)}" data-reports="{id_of(reports)}">'
            "The run has ended, or this page has lost its connection.</p>"
        )
        server.gui._websock_interface.queue_message(RunJavascriptMessage(script))
        server.on_client_disconnect(self._forget)

    async def _hear(self, event: viser.GuiEvent) -> None:
        """A report is a kind, a number that makes it unlike the last, and its words."""
        kind, *words = event.target.value.split(" ")
        if (client := event.client) is None:
            return
        if kind == "held":
            HELD[client] = "".join(words[1:])
        elif kind == "sticks":
            sticks = [float(word) for word in words[1:]]
            if all(map(math.isfinite, sticks)):
                self.on_sticks(client.client_id, sticks)

    async def _forget(self, client: viser.ClientHandle) -> None:
        HELD.pop(client, None)
