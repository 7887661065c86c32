"""What the robot knows of the ground: flat, felt by the feet, or seen as a height map."""
