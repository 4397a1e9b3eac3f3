"""Sensors: for each type, its keys in a world file and its plain data."""
