"""The run's warnings and the page's own remarks, at the top of the panel."""

import html
import logging

import viser


class Messages:
    def __init__(self, gui: viser.GuiApi) -> None:
        self._latest = gui.add_html("", order=-1)

    def say(self, text: str, level: int = logging.INFO) -> None:
        """From any thread. It stays text."""
        self._latest.content = f"<p>{html.escape(text)}</p>"
