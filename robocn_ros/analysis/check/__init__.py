"""`robocn check`: what a robot can do, before it moves."""
