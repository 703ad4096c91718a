"""Capture histories of marked animals: the Cormack-Jolly-Seber model."""
