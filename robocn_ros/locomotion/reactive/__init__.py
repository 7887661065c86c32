"""Reactive walking: footholds and ground forces chosen at each tick from the estimate."""
