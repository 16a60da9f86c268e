# A small YOLO for one class. A single stride-8 head is enough, because the Pi zooms in on the tower
# before it measures. The deep, narrow end is cheap, and tells blocks from the rest of a photograph.
nc: 1
activation: nn.ReLU(inplace=True)
reg_max: 1 # distances are regressed directly, with no bins to decode
backbone:
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [32, 3, 2]]
  - [-1, 1, Conv, [48, 3, 2]]
  - [-1, 1, C3, [48]] # 3: stride 8
  - [-1, 1, Conv, [96, 3, 2]]
  - [-1, 2, C3, [96]] # 5: stride 16
  - [-1, 1, Conv, [128, 3, 2]]
  - [-1, 2, C3, [128]]
  - [-1, 1, SPPF, [96, 5]]
head:
  - [-1, 1, nn.Upsample, [None, 2, "nearest"]]
  - [[-1, 5], 1, Concat, [1]]
  - [-1, 1, C3, [96, False]]
  - [-1, 1, Conv, [48, 1, 1]]
  - [-1, 1, nn.Upsample, [None, 2, "nearest"]]
  - [[-1, 3], 1, Concat, [1]]
  - [-1, 2, C3, [64, True]]
  - [[15], 1, Detect, [nc]]
