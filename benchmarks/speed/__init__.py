"""One table of what each feature costs through each interface. Each area is a module with a `rows` function."""
