"""Atomic writes, and bounded reads of HDF5 and zip files."""
