"""Checkpoints of object graphs: any part loads alone, and a save is never half written."""
