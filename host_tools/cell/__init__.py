"""The virtual cell: devices faked at the wire."""
