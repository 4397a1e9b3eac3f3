"""Builds the model, its first state and its workspace from a description."""
