"""The renderer that the detector is trained on, and that the virtual camera uses."""
