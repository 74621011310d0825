"""Recurrent layers, their cells, and the layers that wrap another over time."""
