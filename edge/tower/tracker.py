"""Follows a construction from look to look: placements, spares, nudges, a collapse, a cleared table."""

from dataclasses import replace
from math import inf

from edge.events import (
    CONTEXT_S,
    PLACERS,
    Box,
    Context,
    Correction,
    Detections,
    Event,
    Phase,
    Placement,
    Sighting,
)
from edge.tower.construction import Construction
from edge.tower.geometry import Block, alike, among, centre, survey
from edge.tower.gripper import RECENT_S, Gripper
from edge.tower.joining import added_to, arrived, founding, up_to
from edge.tower.matching import camera_move, carries, faces_of, match
from edge.tower.tasks import Tasks

# What has gone must stay gone for so long: while blocks fall, many are in no place at all.
_GONE_S = 0.9
# After this long out of sight, a construction is given up. It comes back if it is seen again.
_FORGET_S = 20.0
# A block that falls this soon after it was let go never stood.
_STOOD_S = 2.0
_NUDGE_MM = 1.2


class Tower(Construction):
    def __init__(self, block_mm: float, blocks: int = 10, keep: bool = False) -> None:
        """`blocks` make a finished construction, which may then be taken down."""
        super().__init__(keep)
        self.in_view: list[Block] = []  # at rest, in the last look
        self.hidden_since = inf  # since when some of the construction has been out of sight
        self._block_mm, self._finished = block_mm, blocks
        self._tasks = Tasks()
        self._who = -inf, -1
        self._looked = False
        self._gripped = False  # the gripper was seen to bring some of the construction
        self._spares: list[Box] = []
        self._rubble: list[Box] = []
        self._rubble_seen = -inf
        self._gripper = Gripper()
        self._nudged: dict[int, float] = {}
        # The construction that was given up when it vanished, and the blocks that were last seen of it.
        self._vanished: list[Placement] = []
        self._last_seen: list[Box] = []

    @property
    def doubtful(self) -> bool:
        """F may be too good: an empty table can look just like one that somebody stands in front of."""
        return bool(self._vanished) or self.hidden_since < inf

    @property
    def shown(self) -> list[Block]:
        """The construction as it is in view, or all that lies about after its collapse."""
        return [block for block in self.in_view if self.collapsed or self.holds(block)]

    def holds(self, block: Block) -> bool:
        """Whether that one is part of the construction, and no spare."""
        return among(block.face, faces_of(self.placements))

    def feed(self, event: Event) -> list[Placement]:
        """Returns the placements that are new."""
        match event:
            case Detections():
                return self.see(event)
            case Placement():
                return [self.add(event)]
            case Context() if "who" in event.values:
                self._who = event.t, event.values["who"]
            case Phase() if self._tasks.begins(event):
                self._clear([block.face for block in self.in_view])
            case Correction():
                return self._correct(event)
        return []

    def see(self, look: Detections, middle: float | None = None) -> list[Placement]:
        """`middle` is that of a photograph. Of several rows in the first, the nearest is the construction."""
        still = [each for each in look.blocks if each.state == "still"]
        self.in_view = survey(still, self._block_mm, look.metric)
        faces = [block.face for block in self.in_view]
        # A block or two that nobody was seen to bring may be scenery, of any size.
        sure = self._gripped or len(self.placements) > 2
        self._gripper.see(look, like=faces_of(self.placements)[-1:] if sure else [])
        if (
            self._vanished
            and 2 * sum(among(box, faces) for box in self._last_seen) > len(self._last_seen) > 1
        ):
            self.resume(self._vanished)
            self._vanished = []
        if move := camera_move(faces_of(self.placements), self._spares, look, self.in_view):
            self.placements = [replace(old, box=old.box and move(old.box)) for old in self.placements]
            self._spares = [move(box) for box in self._spares]
        self._spares = [
            box
            for box in self._spares
            if among(box, faces) or not (look.vacated is None or among(box, look.vacated))
        ][-100:]
        if self.collapsed:
            self._watch_rubble(look, faces)
        placed = [] if self.collapsed else self._compare(look, middle)
        self._looked = True
        return placed

    def _compare(self, look: Detections, middle: float | None) -> list[Placement]:
        seen = match(self.placements, self.in_view, self._spares)
        busy = [each.face for each in look.blocks if each.state != "still"]
        missing = [old for old in self.placements if old.box and old.number not in seen]
        gone = [old for old in missing if old.box and not among(old.box, busy)]
        new = [block for block in self.in_view if block not in seen.values() and not self._spare(block)]
        self.hidden_since = min(self.hidden_since, look.t) if gone else inf
        if gone and (fell := self._missed(look, gone, new, seen)) is not None:
            return fell
        if not missing:
            self._measure_again(seen)
        if not new:
            return []
        # What is hidden still carries what is put on it.
        unseen = [Sighting(old.box, old.box) for old in missing if old.box]
        blocks = survey([*(block.sighting for block in self.in_view), *unseen], self._block_mm, look.metric)
        ours, fresh = (
            [*unseen, *(block.sighting for block in seen.values())],
            [block.sighting for block in new],
        )
        counted, new = (
            [block for block in blocks if any(block.sighting is each for each in group)]
            for group in (ours, fresh)
        )
        # One on the table may be one of those that are gone, or only a gap between the gripper's fingers.
        if gone or any(each.state == "held" for each in look.blocks):
            shown = {
                block
                for block in new
                if block.layer > 1 and not any(below.sighting in unseen for below in block.supports)
            }
            new = [block for block in new if block in shown or self._gripper.brought(block.face)]
        # The first block is the gripper's, and its shadow can make spares look new.
        if self._looked and not counted and self._gripper.busy(look):
            new = [block for block in new if self._gripper.brought(block.face)]
        placed_at = max((old.t for old in self.placements), default=inf)
        if any(self._gripper.dropped(block, counted, placed_at, look) for block in new):
            return self._collapse(look.t)
        return self._join(look.t, new, counted, blocks, middle)

    def _join(
        self, t: float, new: list[Block], counted: list[Block], blocks: list[Block], middle: float | None
    ) -> list[Placement]:
        """Count those of the new blocks that are placements. The others are spares."""
        brought = [block for block in new if self._gripper.brought(block.face)]
        joining = added_to(counted, new, blocks) if counted else []
        if counted and not joining and not self._gripped:
            rising = counted[-1].layer == 1 and any(block.layer > 1 for block in arrived(new))
            if rising or brought:  # the real construction is elsewhere, and ours was spares
                self._spares += faces_of(self.placements)
                self.revise([])
                counted = []
        if not counted:
            joining = founding(new, blocks, brought, not self._looked, middle)
        if last := next((block for block in joining[::-1] if self._gripper.brought(block.face)), None):
            joining = up_to(last, joining)
        self._spares += [block.face for block in new if block not in joining]
        self._spares = [box for box in self._spares if not among(box, [block.face for block in joining])]
        return [placed for block in joining for placed in self._place(block, t)]

    def _missed(
        self, look: Detections, gone: list[Placement], new: list[Block], seen: dict[int, Block]
    ) -> list[Placement] | None:
        """Deal with blocks that are not in their place. None says that the look may still show more."""
        t, away, filmed = look.t, look.t - self.hidden_since, look.vacated is not None
        empty = [old for old in gone if old.box and (look.vacated is None or among(old.box, look.vacated))]
        top = max(gone, key=lambda old: old.layer)
        assert top.box
        fallen = [
            block
            for block in new
            if centre(block.face)[1] > top.box[3]
            and alike(block.face, top.box, 0.6)
            and block.sighting.still_s < away + 2
            and not self._gripper.brought(block.face)
        ]
        recent = t - away - max(self.placements[-1].t, self._gripper.last_held) < RECENT_S
        upper = sum(old.layer > 1 for old in empty)
        tumbled = fallen and (upper or min(len(fallen), sum(old.layer > 1 for old in gone)) >= 2)
        if tumbled and (recent or self.risk.placed < self._finished):
            return self._collapse(t)
        moving = any(each.state == "moving" for each in look.blocks)
        taken_back = len(empty) == 1 and self._gripper.brought(*faces_of(empty))
        if filmed and (away < _GONE_S or moving) and not taken_back:
            return None
        if filmed and upper >= 2 and recent and seen:  # they have left the picture
            return self._collapse(t)
        if not seen and (2 * len(empty) > len(gone) or away > _FORGET_S):
            before = self.placements
            self._clear([*self._spares, *(block.face for block in new if filmed)])
            self._vanished, self._last_seen = [] if filmed and empty else before, faces_of(before)
            return self._compare(look, None) if new and not filmed else []
        # One that carries nothing can be lifted off. In photographs, that is believed only of a spare.
        lifted = [
            old
            for old in empty
            if old.box
            and not carries(old.box, [block.face for block in seen.values()])
            and (filmed or (new and old.layer == 1))
        ]
        if lifted and len(empty) == len(gone):
            self.revise([old for old in self.placements if old not in lifted])
            self._spares += [block.face for block in fallen if filmed]
            return self._compare(look, None)
        return None

    def _measure_again(self, seen: dict[int, Block]) -> None:
        """A nudge counts once two looks agree on it. A hand's shadow can fool one."""
        before, self._nudged, placements = self._nudged, {}, []
        for old in self.placements:
            if block := seen.get(old.number):
                old = replace(old, box=block.face)
                if (
                    block.layer == old.layer
                    and abs(block.offset_mm - old.offset_mm) > _NUDGE_MM
                    and not old.corrected
                ):
                    self._nudged[old.number] = block.offset_mm
                    if abs(before.get(old.number, inf) - block.offset_mm) < _NUDGE_MM / 2:
                        old = replace(old, offset_mm=block.offset_mm)
            placements.append(old)
        if self._nudged:
            self.revise(placements)
        else:
            self.placements = placements

    def _watch_rubble(self, look: Detections, faces: list[Box]) -> None:
        """The table is clear when the blocks are no longer where they fell."""
        loose = [face for face in faces if not among(face, self._spares)]
        if look.vacated is None:
            if len(loose) <= 1:
                before = self.placements
                self._clear(self._spares)
                self._vanished, self._last_seen = [] if loose else before, self._rubble
            self._rubble = loose
            return
        if look.t - self.placements[-1].t < _STOOD_S:
            self._rubble = loose
        elif any(among(each.face, self._rubble) for each in look.blocks):
            self._rubble_seen = look.t
        elif (
            not self._rubble
            or any(among(box, look.vacated) for box in self._rubble)
            or look.t - self._rubble_seen > _FORGET_S
        ):
            self._clear(faces)

    def _spare(self, block: Block) -> bool:
        """A block can be put right in front of one, or of something that was taken for one."""
        there = [box for box in self._spares if among(block.face, [box])]
        same = there if block.layer == 1 else [box for box in there if alike(block.face, box, 0.08)]
        return bool(same) and not self._gripper.brought(block.face)

    def _place(self, block: Block, t: float) -> list[Placement]:
        self._vanished = []
        self._gripped = self._gripper.brought(block.face) or (self._gripped and bool(self.placements))
        # One that the experimenter has added already is only tied to its place.
        for at, old in enumerate(self.placements):
            if old.corrected and not old.box and old.layer == block.layer:
                self.placements[at] = replace(old, box=block.face)
                return []
        return [self.add(Placement(t, block.layer, block.offset_mm, self._placer(t), box=block.face))]

    def _collapse(self, t: float) -> list[Placement]:
        last = self.placements[-1]
        stood = t - last.t >= _STOOD_S or self._gripper.last_held > last.t or last.layer == 1
        if not stood:
            self.revise(self.placements[:-1])
        self.hidden_since, self._rubble_seen = inf, t
        self._rubble = [block.face for block in self.in_view if not among(block.face, self._spares)]
        layer = max(old.layer for old in self.placements) + 1 if stood else last.layer
        return [self.add(Placement(t, layer, 0.0, self._placer(t) if stood else last.by, collapsed=True))]

    def _correct(self, correction: Correction) -> list[Placement]:
        before, fell = len(self.placements), self.collapsed
        self.correct(
            replace(
                correction,
                by=correction.by or (self._placer(correction.t) if correction.action != "change" else ""),
            )
        )
        faces = [block.face for block in self.in_view]
        if correction.action == "remove":
            if fell and not self.collapsed:  # so what seemed to have fallen is only out of sight
                self.placements = [
                    replace(old, box=old.box if old.box and among(old.box, faces) else None)
                    for old in self.placements
                ]
            self._spares += [face for face in faces if not among(face, faces_of(self.placements))]
        self._rubble, self._rubble_seen, self._gripper = faces, correction.t, Gripper()
        return self.placements[before:]

    def _clear(self, spares: list[Box]) -> None:
        self.end()
        self.hidden_since, self._spares, self._vanished, self._nudged = inf, spares, [], {}

    def _placer(self, t: float) -> str:
        """As the cabinet says, or else by turns."""
        written, who = self._who
        return PLACERS[who - 1 if who in (1, 2) and t - written < CONTEXT_S else len(self.placements) % 2]
