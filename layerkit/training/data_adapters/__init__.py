"""Turns whatever `fit` is given into batches."""
