# SPDX-License-Identifier: AGPL-3.0-only
"""The detector's network and its loss, from Ultralytics' parts. The only file that imports it."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.errors import UserError
from edge.tower.detector import STRIDE

Heads = dict[str, Any]
_GAINS = SimpleNamespace(box=7.5, cls=1.0, dfl=1.5)


@cache
def _ultralytics() -> Any:
    """With settings of its own, which are read at import, and all of its reporting off."""
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(), ignore_errors=True)
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=folder, YOLO_VERBOSE="0")
    import ultralytics.nn.tasks
    import ultralytics.utils.loss

    switches = [name for name, value in ultralytics.settings.items() if value is True]
    ultralytics.settings.update(dict.fromkeys(switches, False))
    return ultralytics


def stock_predictor() -> Any:
    """YOLOv5n as Ultralytics' users run it, to be timed against."""
    return _ultralytics().YOLO("yolov5n.yaml")


class Network(nn.Module):
    """Ours also finds each block's front face, and whether it is held. One of Ultralytics' own does not."""

    def __init__(self, yolo: Any = None) -> None:
        super().__init__()
        library = _ultralytics()
        self.yolo = yolo or library.nn.tasks.DetectionModel(
            Path(__file__).with_suffix(".yaml"), verbose=False
        )
        self.yolo.args, self.yolo.class_weights = _GAINS, None
        self.extra: nn.Module | None = None
        if not yolo:
            # The stock branches are too narrow for edges, and needlessly wide for one class.
            head = self.yolo.model[-1]
            head.cv2[0], head.cv3[0], self.extra = (
                nn.Sequential(
                    library.nn.modules.Conv(64, width, size, act=nn.ReLU(True)),
                    nn.Conv2d(width, len(start), 1),
                )
                for width, size, start in ((32, 3, [2] * 4), (48, 1, [-4]), (32, 3, [2] * 4 + [-3]))
            )
            for branch, start in ((head.cv2[0], [2] * 4), (head.cv3[0], [-4]), (self.extra, [2] * 4 + [-3])):
                branch[-1].bias.data = torch.tensor(start, dtype=torch.float32)
        self._loss = library.utils.loss.v8DetectionLoss(self.yolo)

    @classmethod
    def of_weights(cls, path: Path) -> "Network":
        network = cls()
        with np.load(path) as file:
            network.load_state_dict({name: torch.tensor(file[name]) for name in file})
        return network

    @classmethod
    def of_ultralytics(cls, name: str) -> "Network":
        """A file of its weights, or the name of one that it downloads. It gets a head for one class."""
        library = _ultralytics()
        try:
            given = library.YOLO(name).model
        except Exception as error:  # a download, a pickle or a parser
            raise UserError(
                f"Ultralytics cannot load {name} ({str(error).strip().splitlines()[0]}); "
                "download that file yourself, and give its path"
            ) from None
        if type(given) is not library.nn.tasks.DetectionModel or hasattr(given.model[-1], "one2one_cv2"):
            raise UserError(f"{name} is not a plain detector; use one such as yolov5nu.pt or yolo11n.pt")
        yolo = library.nn.tasks.DetectionModel(given.yaml, nc=1, verbose=False)
        yolo.load(given, verbose=False)
        return cls(yolo)

    @classmethod
    def stock(cls, name: str) -> "Network":
        return cls(_ultralytics().nn.tasks.DetectionModel(name, verbose=False))

    def save_weights(self, path: Path) -> None:
        halves: dict[str, Any] = {
            name: (value.half() if value.is_floating_point() and "running" not in name else value).numpy()
            for name, value in self.state_dict().items()
        }
        np.savez_compressed(path, **halves)

    def forward(self, image: Tensor) -> Heads:
        """`image` is batch × height × width × RGB, from 0 to 255."""
        heads = self.yolo(image.permute(0, 3, 1, 2) / 255)
        heads = heads[1] if isinstance(heads, tuple) else heads
        return heads | ({"extra": self.extra(heads["feats"][0]).flatten(2)} if self.extra else {})

    def loss(self, heads: Heads, blocks: Tensor, taught: Tensor | None) -> Tensor:
        """A row of `blocks` is its picture's number, its box, its face, and 1 if it is held.

        Photographs have only boxes. For the rest, `taught` is what the network said before it saw them.
        """
        side = heads["feats"][0].shape[-1] * STRIDE
        low, high = blocks[:, 1:3] / side, blocks[:, 3:5] / side
        batch = {
            "batch_idx": blocks[:, 0],
            "cls": blocks[:, 0] * 0,
            "bboxes": torch.hstack([(low + high) / 2, high - low]),
        }
        heads = {name: value if name == "feats" else value.float() for name, value in heads.items()}
        (chosen, which, _, cells, _), stock, _ = self._loss.get_assigned_targets_and_loss(heads, batch)
        if not self.extra or not chosen.any():
            return stock.sum()
        picture, cell = chosen.nonzero(as_tuple=True)
        truth = blocks[torch.searchsorted(blocks[:, 0].contiguous(), picture.float()) + which[picture, cell]]
        box, face = (
            torch.hstack([cells[cell] - corners[:, :2], corners[:, 2:] - cells[cell]])
            for corners in (truth[:, 1:9] / STRIDE).split(4, 1)
        )
        held, extra = truth[:, 9], heads["extra"][picture, :, cell]
        if taught is not None:
            face, held = taught[picture, :4, cell].minimum(box), taught[picture, 4, cell].sigmoid()
        # IoU forgives a large block what it does not a small one. Millimetres are the same for both.
        edges = (heads["boxes"][picture, :, cell] - box).abs().mean() + 2 * (extra[:, :4] - face).abs().mean()
        return stock.sum() + edges + 6 * functional.binary_cross_entropy_with_logits(extra[:, 4], held)


class RawHeads(nn.Module):
    """The network without its decoder, which in int8 would round boxes to whole pixels."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network.eval()

    def forward(self, image: Tensor) -> dict[str, Tensor]:
        heads, head = self.network(image), self.network.yolo.model[-1]
        distances = heads["boxes"]
        if head.reg_max > 1:  # Ultralytics' own: bins, on several grids
            shares = distances.reshape(1, 4, head.reg_max, -1).softmax(2)
            distances = (shares * torch.arange(head.reg_max)[:, None]).sum(2)
        outputs = {"distances": distances, "logits": heads["scores"]}
        if "extra" in heads:
            outputs |= {"faces": heads["extra"][:, :4], "held": heads["extra"][:, 4:]}
        return outputs
