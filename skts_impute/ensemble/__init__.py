"""AutoImputer's method: experts, and the learned blend of them."""
