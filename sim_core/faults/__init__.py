"""Faults on demand: the list that Python edits, and what its entries do in a step."""
