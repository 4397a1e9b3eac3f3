"""The table of the chosen robot's wheels."""

import html

from sim_core.sensors.frame import Frame
from sim_core.sensors.wheels import Wheels
from sim_tools.viewer.section import Context, Section


def wheel_table(wheels: Wheels) -> str:
    """As HTML."""

    def row(tag: str, name: str, *figures: str) -> str:
        cells = "".join(f'<{tag} style="text-align:right">{figure}</{tag}>' for figure in figures)
        return f'<tr><{tag} style="text-align:left">{html.escape(name)}</{tag}>{cells}</tr>'

    rows = [
        # Adding zero turns -0 into 0.
        row("td", name, f"{round(wheel.slip, 2) + 0.0:.2f}", f"{1000 * wheel.sinkage:.0f} mm", f"{round(wheel.load)} N")
        for name, wheel in wheels.items()
    ]
    style = "width:100%;padding:0 0.7em 0.5em;font-size:0.75em;font-variant-numeric:tabular-nums;line-height:1.25"
    return f'<table style="{style}">{row("th", "", "Slip", "Sinkage", "Load")}{"".join(rows)}</table>'


class WheelTable(Section):
    tab = "Robot"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._table = context.gui.add_html("")

    def show(self, frame: Frame) -> None:
        robot = self.context.robot
        wheels = frame.robots[robot.name].wheels if robot is not None and robot.name in frame.robots else None
        self._table.content = wheel_table(wheels) if wheels else ""
