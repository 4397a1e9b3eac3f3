"""Derivatives of a step and of a trajectory. They come from the step's own stages, and hold no physics of their own."""
