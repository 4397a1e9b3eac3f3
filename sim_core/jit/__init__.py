"""The kernel compiler: decorators, structs, cached stages and atomics."""
