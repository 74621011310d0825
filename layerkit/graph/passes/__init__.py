"""Rewrites of a graph that keep every bit of its results."""
