"""A rig's results as a table, as CSV and as JSON."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

# By field: the heading, which `sim_tools.measurements` reads back, and the heading's unit in SI.
COLUMNS = {
    "load": ("load_N", 1.0),
    "speed": ("speed_m_s", 1.0),
    "rim_speed": ("rim_speed_m_s", 1.0),
    "drawbar_pull": ("drawbar_pull_N", 1.0),
    "side_force": ("side_force_N", 1.0),
    "torque": ("torque_Nm", 1.0),
    "sinkage": ("sinkage_mm", 1e-3),
    "drawbar_pull_error": ("pull_error_N", 1.0),
    "side_force_error": ("side_error_N", 1.0),
    "torque_error": ("torque_error_Nm", 1.0),
    "sinkage_error": ("sinkage_error_mm", 1e-3),
    "height": ("height_mm", 1e-3),
    "displacement": ("displacement_mm", 1e-3),
    "diameter": ("plate_diameter_mm", 1e-3),
    "width": ("plate_width_mm", 1e-3),
    "length": ("plate_length_mm", 1e-3),
    "pressure": ("pressure_kPa", 1e3),
    "shear_stress": ("shear_stress_kPa", 1e3),
    "cell": ("cell_mm", 1e-3),
    "timestep": ("timestep_ms", 1e-3),
}


def _cells(results: Sequence[Any], digits: int) -> list[list[str]]:
    def text(value: float | str | None, unit: float) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        rounded = round(float(f"{value / unit:.{digits}g}"), digits + 1) + 0.0  # adding zero drops the sign of -0
        return f"{rounded:.{digits + 1}f}".rstrip("0").rstrip(".")

    rows = [asdict(result) for result in results]
    columns = {key: COLUMNS.get(key, (key, 1.0)) for key in rows[0] if any(row[key] is not None for row in rows)}
    body = [[text(row[key], unit) for key, (_, unit) in columns.items()] for row in rows]
    return [[heading for heading, _ in columns.values()], *body]


def aligned(rows: Sequence[Sequence[str]], align: str = ">") -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(f"{cell:{align}{width}}" for cell, width in zip(row, widths, strict=True)) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def as_table(results: Sequence[Any]) -> str:
    return aligned(_cells(results, 4))


def as_json(results: Sequence[Any]) -> str:
    """In SI units."""
    return json.dumps([asdict(result) for result in results], indent=1, allow_nan=False)


def write_csv(results: Sequence[Any], file: Path) -> None:
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(_cells(results, 7))
