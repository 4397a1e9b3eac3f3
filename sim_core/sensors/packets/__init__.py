"""Rays that are traced together in vector lanes, as those of a tile of pixels are."""
