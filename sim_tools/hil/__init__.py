"""Whether a machine is fit for hardware in the loop."""
