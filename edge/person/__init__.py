"""A picture of the operator to a few numbers, through MediaPipe's pretrained models."""
