"""The commands that a gait can follow, and the limit that binds each."""
