"""Seeing the ground: from point clouds to a height map around the robot."""
