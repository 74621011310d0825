"""Layers that regularize: dropout, noise and penalties."""
