"""The paper's equations, on examples worked by hand."""

import pytest

from edge.events import Detections, Phase, Placement
from edge.tower.geometry import survey
from edge.tower.risk import Risk, skew
from edge.tower.tracker import Tower


def box(x_mm, layer):
    """A 40 mm block at two pixels to the millimetre."""
    x, y = 300 + 2 * x_mm, 900 - 80 * layer
    return (x - 40, y, x + 40, y + 80)


COLUMN = [box(0, 1), box(3, 2), box(1, 3), box(6, 4)]


def risk_of(*placements):
    risk = Risk()
    for placement in placements:
        risk.add(Placement(0, *placement))
    return risk


def test_skew_is_the_offset_times_the_layer_and_nothing_on_the_table():
    assert (skew(1, 9), skew(2, 3), skew(5, -2)) == (0, 6, 10)


def test_f_is_the_discounted_sum_with_minus_one_for_the_unstacked():
    # S = 0, 6, 6, 20
    assert risk_of((1, 0), (2, 3), (3, -2), (4, 5)).vector == pytest.approx([0, 6, 10.8, 28.64] + [-1] * 6)
    assert risk_of().vector == [-1] * 10


def test_a_collapse_fills_from_its_block_on_and_leaves_the_rest():
    risk = risk_of((1, 0), (2, 3), (3, 19, "robot", True))
    assert (risk.vector, risk.placed) == ([0, 6] + [-2] * 8, 2)


def test_of_more_than_ten_the_last_ten_are_kept():
    risk = risk_of(*[(2, 0.5)] * 12)
    assert risk.vector == pytest.approx([5 * (1 - 0.8**n) for n in range(3, 13)])
    risk.add(Placement(0, 2, 0, collapsed=True))
    assert risk.vector[-2:] == pytest.approx([5 * (1 - 0.8**12), -2])


def test_one_support_gives_its_centre():
    blocks = survey(COLUMN[::-1], 40)
    assert [(b.layer, b.offset_mm, b.skew) for b in blocks] == [(1, 0, 0), (2, 3, 6), (3, -2, 6), (4, 5, 20)]


def test_two_supports_give_their_mean():
    pyramid = [box(-45, 1), box(0, 1), box(47, 1), box(-20, 2), box(22.5, 2), box(5, 3)]
    assert [b.skew for b in survey(pyramid, 40)] == [0, 0, 0, 2.5 * 2, 1 * 2, 3.75 * 3]


def test_a_neighbours_corner_is_not_a_support():
    assert survey([box(0, 1), box(42, 1), box(4, 2)], 40)[-1].offset_mm == 4


def test_the_scale_comes_from_the_blocks_width():
    assert survey(COLUMN, 25)[1].offset_mm == 3 * 25 / 40


def test_a_block_in_the_air_is_left_out():
    assert len(survey([*COLUMN, box(0, 5.6), box(200, 3)], 40)) == 4


def test_successive_pictures_build_f_and_a_collapse_ends_it():
    tower = Tower(40)
    for count in (1, 2, 2, 3):
        tower.see(COLUMN[:count], 0)
    assert tower.risk.vector == pytest.approx([0, 6, 10.8] + [-1] * 7)
    assert [placement.by for placement in tower.placements] == ["person", "robot", "person"]
    for _ in range(2):
        tower.see([box(0, 1), box(-60, 1), box(55, 1), box(110, 1)], 0)
    assert tower.risk.vector == pytest.approx([0, 6, 10.8] + [-2] * 7)
    tower.see([], 0)
    assert tower.risk.vector == [-1] * 10


@pytest.mark.parametrize("visible", [COLUMN[:2], COLUMN[2:], [COLUMN[0], COLUMN[3]]])
def test_hidden_blocks_are_no_collapse(visible):
    tower = Tower(40)
    for scene in (COLUMN, visible, COLUMN):
        tower.see(scene, 0)
        assert (tower.risk.placed, tower.risk.latest) == (4, pytest.approx(28.64))


def test_in_video_a_block_counts_once_it_is_still():
    tower, placed = Tower(40), []
    for frame, x in enumerate([None] * 3 + [15, 9, 3, 3, 3, 3]):
        tower.feed(Detections(frame / 5, frame / 5, COLUMN[:1] + ([] if x is None else [box(x, 2)])))
        placed.append(tower.risk.placed)
    assert placed == [0, 0, 1, 1, 1, 1, 1, 2, 2]
    assert tower.risk.latest == 6


def test_a_new_task_clears_f_and_a_questionnaire_does_not():
    tower = Tower(40)
    tower.feed(Phase(0, "task"))
    tower.feed(Placement(1, 1, 0))
    placed = []
    for phase in ("questionnaire", "task", "post", "questionnaire", "task"):
        tower.feed(Phase(2, phase))
        placed.append(tower.risk.placed)
    assert placed == [1, 1, 1, 1, 0]


def seen(*scenes):
    tower = Tower(40)
    for t, scene in enumerate(scenes):
        tower.see(scene, t)
    return tower


def test_a_tower_that_vanishes_is_doubted_until_it_or_a_new_one_is_seen():
    assert seen(COLUMN, []).doubtful
    assert seen(COLUMN, COLUMN[:2]).doubtful
    for scenes, risk in (([COLUMN, [], COLUMN], 28.64), ([COLUMN, [], [box(0, 1)]], 0), ([[], []], -1)):
        assert (seen(*scenes).doubtful, seen(*scenes).risk.latest) == (False, pytest.approx(risk))


def test_rubble_that_was_hidden_for_a_moment_is_still_a_collapse():
    rubble = [box(0, 1), box(-60, 1), box(55, 1), box(110, 1)]
    assert seen(COLUMN, rubble, [], rubble).risk.vector == seen(COLUMN, rubble).risk.vector


def test_a_spare_that_is_picked_up_and_stacked_counts_once():
    tower = seen([box(0, 1), box(90, 1), box(140, 1)], [*COLUMN[:2], box(140, 1)], COLUMN[:3])
    assert tower.risk.vector[:4] == pytest.approx([0, 6, 10.8, -1])


def test_a_camera_that_is_bumped_is_no_collapse():
    moved = [(x0 + 55, y0 + 45, x1 + 55, y1 + 45) for x0, y0, x1, y1 in COLUMN]
    assert seen(COLUMN[:3], moved).risk.vector == pytest.approx(seen(COLUMN).risk.vector)
