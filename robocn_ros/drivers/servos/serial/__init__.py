"""Serial servos on one half-duplex wire: what the families share, and a module for each."""
