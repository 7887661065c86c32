"""The node that runs any machine."""
