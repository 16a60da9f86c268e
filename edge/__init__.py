"""What runs on the Pi."""

RELEASE = "0.1.0"
