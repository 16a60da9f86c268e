"""Simulated people, towers and studies."""
