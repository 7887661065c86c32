"""The gait schedule and the swing curves, which every way of walking shares."""
