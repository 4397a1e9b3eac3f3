"""What sensors do during a step. `sim_core.sensors` turns their samples into readings."""
