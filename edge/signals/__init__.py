"""Samples to end-aligned windows on one clock."""
