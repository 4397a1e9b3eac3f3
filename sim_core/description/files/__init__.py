"""Finds the files that a description names, and reads YAML, images and XML tags out of them."""
