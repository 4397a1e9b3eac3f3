"""Reads SDF worlds and models, with the meanings that sdformat's specification and gz-sim give them."""
