"""Correlation in time."""
