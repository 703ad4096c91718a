"""Families as PyMC has them. Importing any module here loads PyMC."""
