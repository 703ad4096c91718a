"""Comparing fits: comparability, criteria, nesting, tests and cross-checks."""
