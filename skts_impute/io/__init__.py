"""Containers, columns and time: the only code that knows pandas, polars or Dask as input."""
