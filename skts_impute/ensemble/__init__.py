"""AutoImputer: experts, and the learned blend of them."""
