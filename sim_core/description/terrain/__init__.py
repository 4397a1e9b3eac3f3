"""The ground of a world: its keys, its heights, which soil lies where, and its grains and rocks."""
