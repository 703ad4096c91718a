"""Models that users write in PyMC, and their draws."""
