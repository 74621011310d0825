"""Graphs: eager code recorded once, then run as one C program."""
