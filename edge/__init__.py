"""What runs on the Pi."""

RELEASE = "0.2.0"
