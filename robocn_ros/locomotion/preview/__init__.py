"""Preview walking: a linear inverted pendulum, steered by its DCM over planned footsteps."""
