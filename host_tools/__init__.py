"""The cotrust command and what only a laptop needs."""
