"""From a command and an estimate to a reference and a motor command."""
