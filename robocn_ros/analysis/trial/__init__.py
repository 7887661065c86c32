"""Physics trials and their figures."""
