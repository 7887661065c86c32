"""Physics simulators."""
