"""The footstep planner of the preview walk."""
