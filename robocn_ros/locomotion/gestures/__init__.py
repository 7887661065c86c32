"""Gestures: poses taken over planted feet, slowly enough to be statically stable."""
