"""Benchmarks. Each yields rows of a name, a figure and its unit."""
