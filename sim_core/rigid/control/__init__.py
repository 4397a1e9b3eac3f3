"""From commands to what the motors get."""
