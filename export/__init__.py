"""Models, training and quantisation."""
