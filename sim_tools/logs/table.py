"""A log in a CSV file: a column of times, and any others."""

import logging
import re
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

import numpy as np

from sim_core.description.data import Floats
from sim_core.description.units import sizes, unit_of
from sim_tools.logs.log import Log, Samples
from sim_tools.measurements.dialect import Row, check_table, read_rows, readings, report_ignored
from sim_tools.measurements.headings import ANGLE, FORCE, LENGTH, RATIO, SPEED, TORQUE
from sim_tools.measurements.sheet import NO_VALUE, SUMMARY, Column, Sheet

TIME = sizes("", "s", "sec", "seconds", "ms", "us", "\N{MICRO SIGN}s", "ns", "min")
UNITS = RATIO | LENGTH | SPEED | ANGLE | sizes("rad/s", "deg/s", "°/s", "rpm") | FORCE | TORQUE | sizes("m/s2", "g")
TIME_NAME = re.compile(r"[\W_]*(?:(?:sim|elapsed)[\W_]*)?(?:time[\W_]*stamp|time|stamp|t)(?:[\W_]+(.*))?", re.I)
BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]*[^\d()\[\]][^()\[\]]*)[)\]]")
LATEST = 1e10  # s, in the year 2286


def _time_unit(title: str) -> float | None:
    match = TIME_NAME.fullmatch(title[:100])
    return unit_of(match[1] or "", TIME) if match else None


def _merit(row: Row) -> tuple[bool, int]:
    """The header is the fullest row that names a time."""
    return len(row.cells) > 1 and any(map(_time_unit, row.cells)), sum(map(bool, row.cells))


def _name_and_unit(title: str, below: str) -> tuple[str, float | None]:
    """The unit is in brackets, after a last underscore, or in the row below. With none, the values are in SI."""
    if match := BRACKETED.fullmatch(title):
        return match[1], unit_of(match[2], UNITS)
    for cut in (index for index, letter in enumerate(title) if letter == "_" and index):
        if (suffix := title[cut + 1 :]) and "/" not in suffix[:-3] and (unit := unit_of(suffix, UNITS)):
            return title[:cut], unit
    return title, unit_of(below, UNITS)


def _instant(text: str) -> float | None:
    """Seconds, from an ISO date and time, or from a time of day."""
    if ":" not in text:
        return None
    dated = text if "-" in text[:5] else f"1970-01-01T{text}"
    padded = re.sub(r"[.,](\d+)", lambda match: f".{match[1]:0<6.6}", dated).replace("Z", "+00:00")  # for Python 3.10
    try:
        instant = datetime.fromisoformat(padded)
    except ValueError:
        return None
    return instant.replace(tzinfo=instant.tzinfo or timezone.utc).timestamp()


def _times(sheet: Sheet, column: Column, unit: float) -> Floats:
    instants = [_instant(row.cell(column.index)) for row in sheet.rows]
    if unit * min(readings(sheet.rows[0].cell(column.index)).values(), default=0.0) > LATEST:
        raise sheet.error(f"{column.title!r} is too large for seconds. Give its unit, as in 'time (ms)'", 0)
    times = sheet.values(column, unit, in_percent=False) if None in instants else np.array(instants)
    # Rows in no order, or newest first, are sorted. A clock that starts again is another run.
    back = np.flatnonzero(np.diff(times) < -0.5 * np.ptp(times))
    if back.size and np.mean(np.diff(times) < 0.0) < 0.05 and len(np.unique(times)) > 2:
        problem = f"the time goes back from {times[back[0]]:g} to {times[back[0] + 1]:g} s"
        raise sheet.error(f"{problem}. Give each run its own file, or sort the rows by time", int(back[0]) + 1)
    return np.asarray(times - times.min())


def _samples(sheet: Sheet, times: Floats, column: Column) -> Samples:
    if column.unit is None:
        known = ", ".join(filter(None, UNITS))
        raise sheet.error(f"the unit of {column.title!r} is not known. Leave it out for SI, or give one of {known}")
    return Samples(times, sheet.values(column, column.unit, in_percent=True))


def read_table(file: Path) -> Log:
    header, below, delimiter = read_rows(file, _merit, "'time' or 'time (ms)'")
    clock, *others = [index for index, title in enumerate(header.cells) if _time_unit(title)]
    if others:
        logging.getLogger("grouser").warning("assumed: %s: the time is %r", file, header.cells[clock])
    below = [row for row in below if row.cells != header.cells]
    units = Row(header.line, [])
    if (
        below
        and below[0].cell(clock)
        and unit_of(below[0].cell(clock), TIME)
        and not any(map(readings, below[0].cells))
    ):
        units = below.pop(0)
    rows: list[Row] = []
    untimed: list[Row] = []
    for row in below:
        time = row.cell(clock)
        is_remark = not any(letter.isdigit() for letter in time) or not any(map(readings, row.cells))
        is_summary = any(SUMMARY.fullmatch(cell) for cell in row.cells)
        (untimed if time.casefold() in NO_VALUE or is_remark or is_summary else rows).append(row)
    check_table(file, header, rows, delimiter)
    report_ignored(file, untimed, "no time, or no sample")

    named = [(index, *_name_and_unit(title[:200], units.cell(index))) for index, title in enumerate(header.cells)]
    columns = [(name, Column(index, header.cells[index][:60], unit)) for index, name, unit in named if name]
    sheet = Sheet(file, header, rows, {"": [column for _, column in columns]}, delimiter)
    unit = unit_of(units.cell(clock), TIME) if units.cells else _time_unit(header.cells[clock])
    times = _times(sheet, Column(clock, header.cells[clock], unit), unit or 1.0)
    readers = [(name, partial(_samples, sheet, times, column)) for name, column in columns if column.index != clock]
    return Log(file, list(readers), is_bag=False)
