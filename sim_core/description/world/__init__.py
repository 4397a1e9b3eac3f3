"""Puts a whole world together from its keys and the files that they name."""
