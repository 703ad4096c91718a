"""Analyses made of many fits: searches, term tests, simulations and cross-checks."""
