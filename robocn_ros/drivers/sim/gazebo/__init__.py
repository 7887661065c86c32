"""Gazebo, in processes of its own."""
