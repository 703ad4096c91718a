"""Fits set side by side: criteria, nesting and tests."""
