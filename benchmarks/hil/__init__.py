"""The clock and the board link against the wall clock. docs/guides/hil.md has the figures."""
