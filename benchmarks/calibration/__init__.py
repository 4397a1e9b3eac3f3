"""Calibration against hidden worlds, and on measurements."""
