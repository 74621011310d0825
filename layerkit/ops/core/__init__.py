"""Control flow, gradients and operators: the ops that NumPy has no counterpart for."""
