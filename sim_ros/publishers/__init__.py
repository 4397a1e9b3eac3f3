"""Frames of the simulation, published as topics."""
