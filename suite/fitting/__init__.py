"""Choosing a backend, verifying its optimum, and what a fit offers."""
