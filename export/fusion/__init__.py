"""The published face-and-motion model (Campagna, Chrysostomou and Rehm, 2026)."""
