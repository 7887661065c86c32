"""The node that wraps any Driver."""
