"""The convex constraint solver. It knows nothing of robots."""
