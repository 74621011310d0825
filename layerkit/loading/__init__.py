"""Builds models from configs and files."""
