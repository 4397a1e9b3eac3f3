"""Geometric queries: which shapes touch, where, and what a ray meets."""
