"""Independent rows from any family, with its modifiers, formulas and expressions."""
