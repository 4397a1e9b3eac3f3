"""The twin, fed by a second simulator."""
