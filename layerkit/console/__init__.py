"""What layerkit prints while it works."""
