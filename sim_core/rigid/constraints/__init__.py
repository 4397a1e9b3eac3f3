"""Turns joints and contacts into the solver's problem, one island at a time."""
