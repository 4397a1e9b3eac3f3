"""What the machine gives: a folder for slow results, memory and threads."""
