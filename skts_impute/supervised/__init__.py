"""Estimators that learn from labels, and the features they need."""
