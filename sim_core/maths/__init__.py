"""Vectors, rotations, and the tools that compiled code is written with."""
