"""Estimates to the cabinet."""
