"""Each family of models, with the table of its published names."""
