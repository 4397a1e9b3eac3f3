"""Times every feature through every interface, beside its peer, and prints a Markdown table for each area."""

import pkgutil
import platform

from benchmarks import speed
from benchmarks.process import in_fresh_process
from benchmarks.speed.table import Row, measure, print_heading, print_line
from benchmarks.worlds import argument_parser

AREAS = [module.name for module in pkgutil.iter_modules(speed.__path__) if module.name not in ("__main__", "table")]
WORST = 10


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=AREAS, action="append", help="run this area; may be repeated")
    options, rows = parser.parse_args(), list[Row]()
    print(f"{platform.machine()}, Python {platform.python_version()}", flush=True)
    for area in options.only or AREAS:
        rows += in_fresh_process(measure, area, options.robots)  # with no other area's memory, threads or peers
    print_heading("The worst ratios")
    for row in sorted((row for row in rows if row.speed or row.margin), key=_rank)[:WORST]:
        print_line(row.cells())


def _rank(row: Row) -> float:
    """With no goal of its own, a row's is twice its peer."""
    return row.margin or 0.5 * (row.speed or 0.0)


if __name__ == "__main__":
    main()
