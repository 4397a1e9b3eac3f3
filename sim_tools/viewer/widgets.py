"""What viser's controls lack."""

import time
from typing import Any

import viser
from viser._messages import GuiUpdateMessage

GREY = 88, 96, 108
HELD: dict[viser.ClientHandle, str] = {}  # the control that each browser's user is dragging or typing in
SHOWN: dict[str, Any] = {}  # what `display` last gave each control
GRACE = 0.3  # s for which a user's value is left for the control's callback, on another thread, to read


def id_of(widget: Any) -> str:
    """As the page knows it."""
    return str(widget._impl.uuid)


def is_held(widget: Any) -> bool:
    return id_of(widget) in list(HELD.values())


def display(widget: Any, value: str | float | tuple[float, ...]) -> None:
    """Sets a control's value, unless a user is setting it."""
    was_set = widget.value != SHOWN.get(id_of(widget), widget.value)  # by a user
    if is_held(widget) or (was_set and time.time() < widget.update_timestamp + GRACE):
        return
    widget.value = value
    SHOWN[id_of(widget)] = widget.value
    if was_set:  # an older value of ours may have reached the page after the user's, and viser sends only changes
        widget._impl.gui_api._websock_interface.queue_message(GuiUpdateMessage(id_of(widget), {"value": widget.value}))


def side_by_side(gui: viser.GuiApi, *widgets: Any) -> None:
    """Makes one row of the buttons, or of the texts, that were added last."""
    cells = [
        f'div:has(> [id="{id_of(widget)}"])'
        if isinstance(widget, viser.GuiButtonHandle)
        else f'div:has(> div > div > p > [for="{id_of(widget)}"])'
        for widget in widgets
    ]
    style = f"{','.join(cells)} {{display: table-cell; width: 100vw; --in-row: 1}}"
    gui.add_html(f"<style>{style} {cells[0]} {{padding-left: 0.4em}} {cells[-1]} {{padding-right: 0.4em}}</style>")


def wide_labels(*controls: viser.GuiInputHandle[Any], share: float = 0.45) -> str:
    """As HTML, a style that gives long names more of their rows."""
    labels = ",".join(f'div:has(> p > label[for="{id_of(control)}"])' for control in controls)
    return f"<style>{labels} {{width: {share:.0%} !important}}</style>" if controls else ""
