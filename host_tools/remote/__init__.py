"""Pull and push: a conversation with `cotrust remote` on the Pi, through one ssh connection."""
