"""Watches a camera's frames, and runs the detector only where the scene has changed and settled."""

from collections import deque
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge.events import Box, Detections, Floats, Frame, Sighting
from edge.runtime import Model
from edge.tower import glance
from edge.tower.geometry import among
from edge.tower.glance import Kept, Small
from edge.tower.lens import Lens
from edge.tower.measure import measure

SETTLE_S = 0.28
# It looks no oftener than the first, and no less often than the second.
_SOONEST_S, _LATEST_S = 0.18, 1.0
_PIXELS = 6  # of the small copy, to be a change at all
_FROZEN = 3  # frames alike to the last bit, which no sensor gives
_REMEMBERED_S, _LATELY_S = 60.0, 3.0
# A calibration fits while blocks are this near to their size, and to upright.
_SIZE, _LEAN = 0.08, 0.05


@dataclass
class _Known:
    sighting: Sighting
    seen: float  # by the detector
    picture: Kept  # in which it was last seen
    earlier: list[Kept]  # from before it was there
    twice: bool = False  # once may be a mistake


class Eye:
    def __init__(
        self,
        model: Model,
        block_mm: float,
        lens: Lens | None = None,
        zone: tuple[float, float] = (0, 1),
        live: bool = True,
        fixed: bool = True,
    ) -> None:
        """What is not `live` is a file, whose frames may be alike. `zone` is in shares of the width."""
        self.trouble = ""
        self.last: tuple[Image.Image, list[Sighting]] | None = None  # the last picture measured
        self._model, self._block_mm, self._lens, self._zone = model, block_mm, lens, zone
        self._live, self._fixed = live, fixed
        self._begin(np.empty((3, 0, 0), np.int16))

    def _begin(self, picture: Small) -> None:
        self._previous, self._settled = picture, picture.copy()
        self._moved = np.full(picture.shape[1:], -inf)
        self._looked = self._checked = -inf
        self._again = _LATEST_S
        self._repeats, self._blind, self._misfits = 0, False, 0
        self._held: tuple[float, list[Box]] = -inf, []
        self._free: list[Box] = []  # let go at the last look
        self._known: list[_Known] = []
        self._pictures: deque[Kept] = deque(maxlen=12)
        self._at_rest = inf, picture  # the last picture in which nothing moved, and when

    def watch(self, image: Image.Image, taken: float) -> Frame | Detections | None:
        """None for a frame that is of no use; `trouble` then says why, once that is sure."""
        picture = glance.small(image)
        if picture.shape != self._settled.shape:
            self._begin(picture)
        elif self._live and np.array_equal(picture, self._previous):
            self._repeats += 1
            if self._repeats >= _FROZEN:
                self.trouble = "the picture is frozen; plug the camera in again"
            return None
        self._repeats, previous, self._previous = 0, self._previous, picture
        # Against what each pixel last changed to, so that a slow creep shows in the end.
        if (moving := glance.changed(picture, self._settled)).any():
            self._moved[moving] = taken
            # A step that is just too faint would pass for movement later, whenever noise added to it.
            moving |= glance.changed(picture, previous, faintly=True)
            moving[:-1] |= moving[1:].copy()  # the other of each pair, or it would count at the next frame
            np.copyto(self._settled, picture, where=moving)
        since = taken - self._looked
        due = since >= self._again or (since >= _SOONEST_S and self._rested(taken).sum() >= _PIXELS)
        if due or (since >= _SOONEST_S and np.count_nonzero(moving) > moving.size // 4):
            return self._look(image.convert("RGB"), picture, taken)
        return None if self._blind else Frame(taken, taken)

    def _rested(self, taken: float) -> NDArray[np.bool_]:
        """The pixels that have come to rest since the last look."""
        return (self._moved > self._looked - SETTLE_S) & (self._moved <= taken - SETTLE_S)

    def _look(self, image: Image.Image, picture: Small, taken: float) -> Frame | Detections | None:
        rested = self._rested(taken)
        self._looked, fresh = taken, int(np.count_nonzero(self._moved > self._checked)) >= _PIXELS
        if fresh or self._blind or self.trouble or not self.last:
            self._checked, self.trouble = taken, glance.fault(image, picture)
        self._blind = bool(self.trouble)
        if self._blind:
            return None
        lens = self._lens if self._lens and self._fixed and self._lens.fits(image.size) else None
        scale = glance.WIDTH / image.width

        known = [each.box for each in (self.last[1] if self.last and self._fixed else [])]
        known = [*known, *(box for box in glance.spot(rested, scale) if not among(box, known))]

        def interest(found: Floats) -> Floats:
            """The construction is where the latest change was. Spares lie still."""
            times = np.array([self._last_moved(box, scale) for box in found[:, :4].tolist()])
            return 2.5 * ((times > -inf) & (times >= times.max() - 0.5))

        found = measure(self._model, image, lens, interest, known)
        overlooked = self._overlooked(found, picture, scale) if self._fixed else []
        blocks = [self._timed(each, scale, taken, image.width) for each in [*found, *overlooked]]
        self._free = [each.box for each in blocks if each.state != "held" and among(each.box, self._held[1])]
        self._held = taken, [each.box for each in blocks if each.state == "held"]
        self.last = image, blocks
        self._again = SETTLE_S if any(each.state == "moving" for each in blocks) else _LATEST_S
        bumped = False
        if self._fixed and np.count_nonzero(self._moved > taken - SETTLE_S) < _PIXELS:
            (then, before), self._at_rest = self._at_rest, (taken, picture)
            bumped = int(np.count_nonzero(self._moved > then)) >= _PIXELS and glance.bumped(picture, before)
        if bumped:
            self._known, self._pictures = [], deque(maxlen=12)
        vacated = None
        if self._fixed:
            self._remember(blocks[: len(found)], kept := picture.astype(np.uint8), taken)
            vacated, hidden = self._missing(blocks, picture, scale, taken)
            # An arm in front of the blocks must not pass, later, for what is behind them.
            if (fresh and hidden < 2) or not self._pictures:
                self._pictures.append(kept)
        return Detections(
            taken, taken, blocks, vacated, bool(lens) and self._fits(blocks), bumped, bool(lens)
        )

    def _overlooked(self, found: list[Sighting], picture: Small, scale: float) -> list[Sighting]:
        """The detector looks closely at only a part. What looks just as it did is still there."""
        boxes = [each.box for each in found]
        return [
            each.sighting
            for each in self._known
            if each.twice
            and not among(each.sighting.box, boxes)
            and glance.unchanged(each.sighting.box, scale, picture, each.picture)
        ]

    def _last_moved(self, box: Box, scale: float) -> float:
        """The margin takes in the fingers that let go of it."""
        return float(np.sort(self._moved[glance.area(box, scale, 0.25)], None)[-3:].min(initial=inf))

    def _timed(self, sighting: Sighting, scale: float, taken: float, width: int) -> Sighting:
        still_s = min(taken - self._last_moved(sighting.box, scale), 999.0)
        state = "moving" if still_s < SETTLE_S and sighting.state == "still" else sighting.state
        # Fingers that have not moved have neither let go nor taken hold.
        if still_s > taken - self._held[0] and among(sighting.box, self._held[1]):
            state = "held"
        elif state == "held" and still_s > taken - self._held[0] and among(sighting.box, self._free):
            state = "still" if still_s >= SETTLE_S else "moving"
        if not self._zone[0] <= (sighting.box[0] + sighting.box[2]) / 2 / width <= self._zone[1]:
            state = "aside"
        return replace(sighting, state=state, still_s=round(still_s, 2))

    def _remember(self, blocks: list[Sighting], picture: Kept, taken: float) -> None:
        boxes = [each.box for each in blocks]
        missing = [
            each
            for each in self._known
            if not among(each.sighting.box, boxes) and taken - each.seen < _REMEMBERED_S
        ]
        kept = [each for each in self._known if among(each.sighting.box, boxes)]
        for block in (each for each in blocks if each.state in ("still", "aside")):
            if known := next((each for each in kept if among(block.box, [each.sighting.box])), None):
                known.sighting, known.seen, known.picture, known.twice = block, taken, picture, True
            else:
                kept.append(_Known(block, taken, picture, list(self._pictures)[::-3]))
        self._known = (kept + missing)[:200]

    def _missing(
        self, blocks: list[Sighting], picture: Small, scale: float, taken: float
    ) -> tuple[list[Box], int]:
        """The faces of those that were there and have truly gone, and how many others were there just now."""
        boxes, vacated, hidden = [each.box for each in blocks], [], 0
        for each in self._known:
            if among(box := each.sighting.box, boxes):
                continue
            still = self._moved[glance.area(box, scale)].max(initial=-inf) <= taken - SETTLE_S
            if still and glance.vacated(box, scale, picture, each.picture, each.earlier):
                vacated.append(each.sighting.face)
            else:
                hidden += taken - each.seen < _LATELY_S
        return vacated, hidden

    def _fits(self, blocks: list[Sighting]) -> bool:
        """Whether the calibration still holds, going by the topmost blocks, which are the construction's."""
        top = sorted((each for each in blocks if each.state == "still"), key=lambda each: each.face[1])[:3]
        if len(top) == 3:
            width, lean = np.median([(each.face[2] - each.face[0], each.lean) for each in top], 0)
            self._misfits = (
                self._misfits + 1 if abs(width / self._block_mm - 1) > _SIZE or abs(lean) > _LEAN else 0
            )
        return self._misfits < 2
