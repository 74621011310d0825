"""Reading a published model: its files, its configs and its weights."""
