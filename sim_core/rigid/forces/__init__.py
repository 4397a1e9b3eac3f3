"""Forces from outside a robot's own joints and contacts."""
