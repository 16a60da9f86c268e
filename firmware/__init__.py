"""What runs on the board, under MicroPython."""
