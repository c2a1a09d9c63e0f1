"""Imputers on NumPy and SciPy alone."""
