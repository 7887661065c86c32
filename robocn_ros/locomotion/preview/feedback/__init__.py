"""Balance feedback for robots on soles: ankle strategy, step adjustment, ground adaptation."""
