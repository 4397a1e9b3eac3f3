"""What `grouser check` and `grouser soils` print."""
