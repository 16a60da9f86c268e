# SPDX-License-Identifier: AGPL-3.0-only
"""Stock YOLOv5n at 640 px in float TFLite, to be timed against. Random weights take as long."""

import sys
from pathlib import Path

import numpy as np

from export import tflite
from export.detector.yolo import Network, RawHeads


def stock_yolov5n() -> bytes:
    network = Network.stock("yolov5n.yaml")
    network.yolo.eval().fuse(verbose=False)
    return tflite.convert(RawHeads(network), {"image": np.zeros((1, 640, 640, 3), np.float32)})


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(stock_yolov5n())
