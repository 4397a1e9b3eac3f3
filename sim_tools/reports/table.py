"""CSV in which no name becomes a spreadsheet's formula."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sim_tools.common.files import write_whole

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@]")  # the openings in OWASP's page on CSV injection
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return str(int(value))  # so that a column's mean is a share
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else repr(float(value) + 0.0)
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Numbers keep every digit; None and NaN leave a cell empty. Text that opens as a formula gets an apostrophe."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (columns, *rows))
    write_whole(path, text.getvalue())
