"""Covariance structures: factor, path and structural equation models."""
