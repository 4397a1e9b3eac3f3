"""From the solver's velocities to the next state."""
