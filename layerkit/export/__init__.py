"""Models written out for other runtimes."""
