"""Packages that the base install leaves out."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


class ExtraError(ImportError):
    """A command needs a package that is not installed."""


@contextmanager
def _advising(advice: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ExtraError(f"this needs the Python package {str(error.name).split('.')[0]!r}. {advice}") from None


def needing(extra: str) -> AbstractContextManager[None]:
    """Round the import of a package that one of setup.py's extras brings."""
    return _advising(f"In Grouser's checkout, run: pip install '.[{extra}]'")


def needing_learner() -> AbstractContextManager[None]:
    """Round the import of Stable-Baselines3, which is in no extra."""
    return _advising(
        "Install PyTorch's CPU build first, since the usual one brings gigabytes of CUDA, and then run: "
        "pip install 'stable-baselines3>=2.6'"
    )
