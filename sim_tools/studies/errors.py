"""What ends a study, and what ends only one of its runs."""

from sim_core.description.errors import DescriptionError


class StudyError(DescriptionError):
    """The study cannot go on. What it has stored stays good."""


class RunError(Exception):
    """A run failed. The message opens with the kind of failure, before a colon."""
