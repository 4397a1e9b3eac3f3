"""What viser's controls lack."""

from typing import Any

import viser

GREY = 88, 96, 108
HELD: dict[viser.ClientHandle, str] = {}  # the control that each browser's user is dragging or typing in


def id_of(widget: Any) -> str:
    """As the page knows it."""
    return str(widget._impl.uuid)


def is_held(widget: Any) -> bool:
    return id_of(widget) in list(HELD.values())


def display(widget: Any, value: str | float | tuple[float, ...]) -> None:
    """Sets a control's value, unless a user is setting it."""
    if not is_held(widget):
        widget.value = value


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
