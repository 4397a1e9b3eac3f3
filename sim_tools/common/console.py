"""A bar for a long run. It is drawn on standard error, and only if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

Report = Callable[[float], None]  # takes the share that is done


@contextmanager
def progress(label: str, *, shown: bool = True) -> Iterator[Report]:
    console, hidden = Console(stderr=True), not (shown and sys.stderr.isatty())
    with Progress(console=console, transient=True, redirect_stdout=False, refresh_per_second=4, disable=hidden) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda share: bar.update(task, completed=share)
