"""Arithmetic that knows nothing of models: derivatives, special functions, optimization."""
