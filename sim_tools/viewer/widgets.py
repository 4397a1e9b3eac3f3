"""What viser's controls lack."""

from typing import Any

import viser

GREY = 88, 96, 108


def display(widget: Any, value: str | float | tuple[float, ...]) -> None:
    widget.value = value  # mypy takes viser's `value` to be read-only


def side_by_side(gui: viser.GuiApi, *buttons: viser.GuiButtonHandle) -> None:
    """Makes one row of the buttons that were added last."""
    cells = ",".join(f'div:has(> [id="{button._impl.uuid}"])' for button in buttons)
    gui.add_html(f"<style>{cells} {{display: table-cell; width: 100vw; --in-row: 1}}</style>")


def wide_labels(*controls: viser.GuiInputHandle[Any], share: float = 0.45) -> str:
    """As HTML, a style that gives long names more of their rows."""
    labels = ",".join(f'div:has(> p > label[for="{control._impl.uuid}"])' for control in controls)
    return f"<style>{labels} {{width: {share:.0%} !important}}</style>" if controls else ""
