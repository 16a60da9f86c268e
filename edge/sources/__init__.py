"""Devices' bytes to events."""
