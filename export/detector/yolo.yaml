# A small YOLO in the v5 style, for one class. Its single stride-8 head is enough because the
# Pi zooms in on the tower before it measures.
nc: 1
activation: nn.ReLU()
reg_max: 1 # distances are regressed directly, with no bins to decode
backbone:
  - [-1, 1, Conv, [16, 3, 2]]
  - [-1, 1, Conv, [24, 3, 2]]
  - [-1, 1, Conv, [48, 3, 2]]
  - [-1, 1, C3, [48]] # 3: stride 8
  - [-1, 1, Conv, [80, 3, 2]]
  - [-1, 2, C3, [80]]
  - [-1, 1, SPPF, [80, 5]]
  - [-1, 1, Conv, [48, 1, 1]]
head:
  - [-1, 1, nn.Upsample, [None, 2, "nearest"]]
  - [[-1, 3], 1, Concat, [1]]
  - [-1, 1, C3, [48, False]]
  - [[10], 1, Detect, [nc]]
