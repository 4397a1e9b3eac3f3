"""The terms of the equations of motion, energy, momentum and reaction forces, worked out on demand."""
