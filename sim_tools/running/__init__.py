"""A world, its bus, the paced loop and the viewer, put together."""
