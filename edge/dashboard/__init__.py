"""The page that the Pi serves."""
