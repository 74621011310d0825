"""Checkpoints of object graphs."""
