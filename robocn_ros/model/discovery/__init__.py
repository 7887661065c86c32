"""Finding a robot's axes, legs, feet and stance from its geometry."""
