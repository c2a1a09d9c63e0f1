"""The mathematics of the classical methods, on NumPy and SciPy alone."""
