"""Models and studies as they are declared: validated, immutable and free of data."""
