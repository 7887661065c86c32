"""Settings: how they are declared, and the files that hold them."""
