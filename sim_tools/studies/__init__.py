"""`grouser study`: many runs of one scenario, over a grid or over distributions of a world's keys."""
