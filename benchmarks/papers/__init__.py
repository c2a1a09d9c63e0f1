"""The experiments of the five papers, repeated: `python -m benchmarks.papers.NAME`."""
