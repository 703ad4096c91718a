"""`Fit`, and what follows from one: intervals, profiles, predictions and posterior draws."""
