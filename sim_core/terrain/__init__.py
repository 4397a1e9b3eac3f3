"""The ground: rigid, or soil that deforms."""
