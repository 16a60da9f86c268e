"""Windows to trust levels and speed advice."""
