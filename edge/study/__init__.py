"""Sessions: the study's flow, and its recording."""
