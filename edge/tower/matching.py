"""Which block in view is which placement, also after the camera has moved."""

from collections.abc import Callable
from functools import partial

from edge.events import Box, Detections, Placement
from edge.tower.geometry import Block, alike, among, centre, width
from edge.tower.joining import arrived


def faces_of(placements: list[Placement]) -> list[Box]:
    return [old.box for old in placements if old.box]


def match(placements: list[Placement], in_view: list[Block], spares: list[Box]) -> dict[int, Block]:
    """By number. A block may have been pushed along by up to its width."""
    seen: dict[int, Block] = {}
    free = in_view.copy()  # in much the same order as the placements, so each is found early
    for across, others in ((0.5, []), (1.0, spares)):
        for old in placements:
            if (box := old.box) and old.number not in seen:
                for block in free:
                    there = among(block.face, [box], across) and alike(block.face, box, 0.4)
                    if there and not among(block.face, others):
                        seen[old.number] = block
                        free.remove(block)
                        break
    return seen


def camera_move(
    known: list[Box], spares: list[Box], look: Detections, in_view: list[Block]
) -> Callable[[Box], Box] | None:
    """If all of the construction has moved as one, it was the camera that moved, or came nearer."""
    faces = [block.face for block in in_view]
    # One or two blocks fit anywhere, so their spares have to fit too.
    tried = known if len(known) > 2 else known + spares
    if not known or len(tried) < 2 or all(among(box, faces, 0.25) for box in known):
        return None
    if look.vacated is not None and not look.bumped:  # a fixed camera, which is seldom moved
        still_or_not = [each.face for each in look.blocks]
        if 2 * sum(among(box, still_or_not, 0.25) for box in known) > len(known):
            return None
        faces = [block.face for block in arrived(in_view)]
    was_x, was_y = centre(known[0])
    for face in sorted(faces, key=lambda face: -face[3]):
        for zoom in (1.0, width(face) / width(known[0])):
            move = partial(_moved, centre(face)[0] - zoom * was_x, centre(face)[1] - zoom * was_y, zoom)
            if all(among(move(box), faces, 0.2) for box in tried):
                return move
    return None


def carries(box: Box, others: list[Box]) -> bool:
    return any(centre(other)[1] < box[1] and other[0] < box[2] and other[2] > box[0] for other in others)


def _moved(x: float, y: float, zoom: float, box: Box) -> Box:
    return x + zoom * box[0], y + zoom * box[1], x + zoom * box[2], y + zoom * box[3]
