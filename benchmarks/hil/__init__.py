"""The clock and the board link against the wall clock. docs/hil.md has the figures."""
