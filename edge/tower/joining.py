"""Which of the blocks that are new in a look are placements, and which are only spares."""

from edge.tower.geometry import Block, alike, beside, centre, group_of, with_supports
from edge.tower.gripper import RECENT_S, SAME_SIZE


def added_to(counted: list[Block], new: list[Block], blocks: list[Block]) -> list[Block]:
    """Those that join a construction, with any spare that turns out to carry one."""
    home = group_of(counted[-1], blocks)
    joining = with_supports(block for block in new if block.layer > 1 and block in home)
    for _ in range(2):  # again, for a row that grows to the left
        for block in arrived(new):
            if any(beside(block, other) for other in (*counted, *joining)):
                joining.add(block)
    return [block for block in blocks if block in joining and block not in counted]


def founding(
    new: list[Block], blocks: list[Block], brought: list[Block], first_look: bool, middle: float | None
) -> list[Block]:
    """Those that begin one. `middle` is that of a photograph."""
    fresh = arrived(new)
    stacked = [block for block in fresh if block.layer > 1]
    # A stack that is there at the start may be spares that lie behind each other. Three high, it is not.
    if not stacked and first_look:
        stacked = [block for block in new if block.layer > 2 and _even(with_supports([block]))]
    if brought:  # so any other stack is scenery that the gripper has uncovered
        home = group_of(brought[0], blocks)
        stacked = [block for block in stacked if block in home]
    if stacked:
        joining = with_supports(block for block in group_of(stacked[-1], blocks) if block in new)
        return [block for block in blocks if block in joining]
    if middle is not None and new:
        return group_of(min(new, key=lambda block: abs(centre(block.sighting.box)[0] - middle)), new)
    # One block, put down by itself. Several at once, or one beside spares, are being laid out.
    return brought[:1] or (fresh if len(fresh) == 1 and group_of(fresh[0], blocks) == fresh else [])


def up_to(brought: Block, joining: list[Block]) -> list[Block]:
    """As the gripper draws back it uncovers things behind its block, and its own shadow."""
    return [
        block
        for block in joining
        if block.layer < brought.layer
        or (block.layer == brought.layer and alike(block.face, brought.face, SAME_SIZE))
    ]


def arrived(new: list[Block]) -> list[Block]:
    """What has lain there for long, and is only now made out, is no placement."""
    return [block for block in new if block.sighting.still_s < RECENT_S]


def _even(stack: set[Block]) -> bool:
    """Of spares that lie behind each other, less and less shows."""
    heights = [block.face[3] - block.face[1] for block in stack]
    return min(heights) > 0.78 * max(heights)
