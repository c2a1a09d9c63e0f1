"""Make the weights of AutoImputer's blender: ``python -m pretraining``."""
