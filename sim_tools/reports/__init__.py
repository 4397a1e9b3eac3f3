"""What a command leaves behind for people: tables, plots, and a page for a browser."""
