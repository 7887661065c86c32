"""Tasks: orders that take time, and report how they ended."""
