"""State estimation: base pose and twist, contacts, the ground plane and balance."""
