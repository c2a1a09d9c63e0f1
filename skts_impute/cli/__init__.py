"""The ``skts-impute`` command."""
