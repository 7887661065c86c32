"""What the lifecycle nodes share: transitions, parameters, timers and diagnostics."""
