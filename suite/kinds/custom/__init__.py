"""A log-likelihood written as a Python function."""
