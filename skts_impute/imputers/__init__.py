"""The estimators that users import. Each turns its parameters into a method."""
