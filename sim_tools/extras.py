"""Packages that the base install leaves out."""

from collections.abc import Iterator
from contextlib import contextmanager


class ExtraError(ImportError):
    """A command needs an extra that is not installed."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Round the import of a package that one of setup.py's extras brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f"In Grouser's checkout, run: pip install '.[{extra}]'"
        raise ExtraError(f"this needs the Python package {error.name!r}, of the extra `{extra}`. {advice}") from None
