"""What users hold: a simulation, its robots and objects, their mechanics, and frames."""
