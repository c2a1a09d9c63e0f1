"""Small helpers that know nothing of imputation."""
