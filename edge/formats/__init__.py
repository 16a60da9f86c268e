"""cotrust's own file formats."""
