"""What users declare: validated, immutable, and free of data."""
