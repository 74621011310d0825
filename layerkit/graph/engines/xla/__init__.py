"""The engine that lowers graphs to XLA through jax, for GPUs and TPUs."""
