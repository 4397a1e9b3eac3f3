"""The data that a step works on."""
