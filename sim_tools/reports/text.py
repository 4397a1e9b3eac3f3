"""A report's values and tables on a terminal."""

import re
from typing import Any

from sim_tools.reports.columns import aligned

from .page import Table, shown


def plain(value: Any) -> str:
    """A name must not be able to move the cursor or forge a line."""
    text = shown(value).replace("\N{EN DASH}", "-")
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: ascii(match[0])[1:-1], text)


def table_text(table: Table) -> str:
    return aligned([list(map(plain, row)) for row in (table.columns, *table.rows)], "<")
