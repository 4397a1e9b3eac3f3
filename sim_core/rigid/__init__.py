"""Rigid bodies: their model, collision, dynamics and solver, and what acts on them in a step."""
