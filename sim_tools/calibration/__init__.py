"""Fits a world's parameters to logs and to rig measurements."""
