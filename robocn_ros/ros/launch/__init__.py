"""What `ros2 launch` and `robocn run` start."""
