"""Setting up a board: finding it, flashing it, its self-test and its GSR calibration."""
