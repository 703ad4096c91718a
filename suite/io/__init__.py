"""Results from elsewhere: saved files, and statsmodels' fits."""
