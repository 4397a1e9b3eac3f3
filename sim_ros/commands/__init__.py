"""Topics that command the robots."""
