"""Configuring ros2_control, and streaming to its controllers."""
