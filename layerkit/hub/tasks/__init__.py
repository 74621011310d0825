"""A backbone with its preprocessing and a head."""
