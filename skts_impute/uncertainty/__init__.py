"""Calibrated intervals and draws, and the pooling of results over draws."""
