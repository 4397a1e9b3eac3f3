"""What the keys of every file are made of: kinds of value, their validation, and sections that several parts share."""
