"""XML files, expanded with xacro within limits."""
