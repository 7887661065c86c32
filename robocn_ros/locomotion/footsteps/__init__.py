"""Footstep planning for the preview walk."""
