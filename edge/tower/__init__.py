"""Pictures to blocks, skews and the risk vector F."""
