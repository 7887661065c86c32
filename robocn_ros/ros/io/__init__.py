"""Between topics and robocn's values."""
