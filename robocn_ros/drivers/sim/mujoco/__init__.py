"""MuJoCo, in this process."""
