"""URDF, read into links and joints."""
