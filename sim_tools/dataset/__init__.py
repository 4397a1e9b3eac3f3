"""Labelled images and clouds from seeded, varied scenes."""

MOST_SCENES = 100_000
