"""Shows that a recorded call would do the same again, and for how long."""
