"""Poses, inertia, meshes and height grids, as they are worked out at load time."""
