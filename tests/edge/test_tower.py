"""The paper's equations, on examples worked by hand."""

import pytest

from edge.events import Correction, Detections, Phase, Placement, Sighting
from edge.tower import geometry
from edge.tower.risk import Risk, skew
from edge.tower.tracker import Tower


def box(x_mm, layer):
    """A 40 mm block at two pixels to the millimetre."""
    x, y = 300 + 2 * x_mm, 900 - 80 * layer
    return (x - 40, y, x + 40, y + 80)


def sightings(boxes, state="still", still_s=0.3):
    return [Sighting(each, each, 0.0, state, still_s) for each in boxes]


def survey(boxes, block_mm):
    return geometry.survey(sightings(boxes), block_mm)


def photograph(tower, boxes, t=0):
    tower.see(Detections(t, t, sightings(boxes)), middle=300)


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


def test_a_camera_that_is_rolled_puts_no_offset_on_a_straight_tower():
    rolled = [Sighting(each, each, -0.025) for each in (box(0, 1), box(1, 2))]
    assert geometry.survey(rolled, 40)[1].offset_mm == pytest.approx(0)


def test_successive_pictures_build_f_and_a_collapse_ends_it():
    tower = Tower(40)
    for count in (1, 2, 2, 3):
        photograph(tower, COLUMN[:count], 3 * count)
    assert tower.risk.vector == pytest.approx([0, 6, 10.8] + [-1] * 7)
    assert [placement.by for placement in tower.placements] == ["person", "robot", "person"]
    for _ in range(2):
        photograph(tower, [box(0, 1), box(-60, 1), box(55, 1), box(110, 1)], 12)
    assert tower.risk.vector == pytest.approx([0, 6, 10.8] + [-2] * 7)
    photograph(tower, [], 15)
    assert tower.risk.vector == [-1] * 10


@pytest.mark.parametrize("visible", [COLUMN[:2], COLUMN[2:], [COLUMN[0], COLUMN[3]]])
def test_hidden_blocks_are_no_collapse(visible):
    tower = Tower(40)
    for scene in (COLUMN, visible, COLUMN):
        photograph(tower, scene)
        assert (tower.risk.placed, tower.risk.latest) == (4, pytest.approx(28.64))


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
        photograph(tower, scene, 3 * t)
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


class Film:
    """Looks at a live scene, a second apart."""

    def __init__(self, *first, blocks=10):
        self.tower, self.t, self.reports, self.spares = (
            Tower(40, blocks, keep=True),
            0,
            [],
            sightings(first, still_s=999),
        )
        self.look([])

    def look(self, still, held=(), moving=(), vacated=(), times=1):
        for _ in range(times):
            self.t += 1
            blocks = [*sightings(still), *sightings(held, "held"), *sightings(moving, "moving"), *self.spares]
            self.reports += self.tower.feed(Detections(self.t, self.t, blocks, list(vacated)))
        return [round(value, 2) for value in self.tower.risk.vector if value != -1]

    def build(self, boxes):
        for count, each in enumerate(boxes):
            self.look(boxes[:count], held=[each])
            self.look(boxes[: count + 1])
        return self


F = [0, 6, 10.8, 28.64]


def test_a_block_counts_once_it_is_let_go_and_still():
    film = Film().build(COLUMN[:1])
    assert (
        film.look(COLUMN[:1], held=[box(9, 2)], times=5) == film.look(COLUMN[:1], moving=[box(5, 2)]) == [0]
    )
    assert film.look(COLUMN[:2], times=3) == [0, 6]
    assert len(film.reports) == 2


def test_spares_change_nothing_whenever_they_come_and_go():
    film = Film(box(200, 1), box(245, 1)).build(COLUMN[:3])
    assert film.look([*COLUMN[:3], box(-200, 1)]) == F[:3]
    film.spares.pop()
    assert film.look([*COLUMN, box(-200, 1)], vacated=[box(245, 1)]) == F
    assert len(film.reports) == 4


def test_a_pyramid_in_any_order_and_more_than_ten_blocks():
    pyramid = [box(0, 1), box(46, 1), box(25, 2), box(-46, 1), box(-23, 2), box(1, 3)]
    assert [each.layer for each in Film().build(pyramid).reports] == [1, 1, 2, 1, 2, 3]
    tall = Film(blocks=14).build([box(0, layer) for layer in range(1, 15)]).tower
    assert (tall.risk.placed, len(tall.risk.vector)) == (14, 10)


def test_a_nudged_block_is_measured_again_and_is_no_new_placement():
    film, nudged = Film().build(COLUMN), [*COLUMN[:3], box(-9, 4)]
    assert film.look(nudged) == F
    assert film.look(nudged)[-1] == 8.64 + 40
    assert len(film.reports) == 4


def test_an_arm_in_the_way_is_no_collapse_though_a_spare_turns_up_meanwhile():
    film = Film().build(COLUMN)
    assert film.look([COLUMN[0], box(-150, 1)], times=3) == film.look([], times=10) == F
    assert film.tower.doubtful
    assert film.look([*COLUMN, box(-150, 1)]) == F
    assert not film.tower.doubtful


@pytest.mark.parametrize("rubble", [[box(70, 1), box(130, 1)], []], ids=["in sight", "off the table"])
def test_a_collapse_is_reported_once_and_ends_when_the_table_is_cleared(rubble):
    film = Film().build(COLUMN)
    film.look(COLUMN, held=[box(22, 5)])
    assert film.look([*COLUMN[:2], *rubble], vacated=COLUMN[2:], times=9) == F + [-2] * 6
    assert film.look([], times=3) == F + [-2] * 6  # somebody stands in front
    assert film.look([], vacated=COLUMN) == []
    assert film.build(COLUMN[:2]).look(COLUMN[:2]) == F[:2]
    assert [each.collapsed for each in film.tower.history] == [False] * 4 + [True, False, False]


def test_a_block_that_falls_off_by_itself_is_a_collapse():
    film = Film().build(COLUMN)
    film.look(COLUMN, held=[box(28, 5)])
    assert film.look([*COLUMN, box(60, 1)])[-1] == -2


def test_something_that_shows_as_the_gripper_lets_go_is_no_fallen_block():
    film = Film().build(COLUMN[:3])
    film.look(COLUMN[:3], held=COLUMN[3:])
    assert film.look([*COLUMN, box(-150, 1)]) == F


def scaled(face, share):
    left, _, right, bottom = face
    middle, width = (left + right) / 2, (right - left) * share
    return (middle - width / 2, bottom - width, middle + width / 2, bottom)


@pytest.mark.parametrize("x_mm", [60, 120])
def test_the_gap_between_the_fingers_hides_no_dropped_block(x_mm):
    film = Film().build(COLUMN[:3])
    film.look(COLUMN[:3], held=COLUMN[3:])
    assert film.look([*COLUMN[:3], box(x_mm, 1)], moving=[scaled(COLUMN[3], 0.7)])[-1] == -2


@pytest.mark.parametrize(
    ("held", "then"),
    [(scaled(COLUMN[3], 0.7), box(200, 1)), (scaled(box(-200, 1), 1.3),) * 2],
    ids=["a gap", "a larger thing"],
)
def test_what_is_no_block_does_nothing_to_a_tower_built_by_hand(held, then):
    film = Film()
    for count in (1, 2, 3, 3):
        film.look(COLUMN[:count])
    film.look(COLUMN[:3], held=[held])
    assert film.look([*COLUMN[:3], then], times=3) == F[:3]


def test_a_swaying_tower_is_not_given_up_for_a_stack_of_spares():
    film = Film().build(COLUMN[:3])
    spares = [(x0 + 400, y0, x1 + 400, y1) for x0, y0, x1, y1 in COLUMN[:3]]
    film.look(spares, moving=COLUMN[:3])
    assert film.look([*COLUMN, *spares]) == F
    assert len(film.reports) == 4


def test_the_first_block_is_the_one_that_the_gripper_brought():
    film = Film()
    film.look([], held=COLUMN[:1])
    film.look([box(-200, 1)], moving=COLUMN[:1])
    film.look([COLUMN[0], box(-200, 1), box(200, 1), box(200, 2)])
    assert [each.box for each in film.reports] == COLUMN[:1]


def test_taking_a_finished_construction_down_is_no_collapse():
    film = Film(blocks=4).build(COLUMN)
    film.look(COLUMN, times=6)
    film.look([*COLUMN[:3], box(150, 1)], vacated=COLUMN[3:], times=3)
    assert film.look([box(150, 1)], vacated=COLUMN, times=3) == []
    assert not any(each.collapsed for each in film.reports)
    assert not film.tower.doubtful


def test_a_camera_on_the_hand_finds_the_construction_from_nearer():
    film = Film().build(COLUMN[:3])
    assert film.look([tuple(1.5 * edge - 99 for edge in each) for each in COLUMN]) == F


def test_the_experimenters_word_holds_against_the_camera():
    def correct(*what):
        film.tower.feed(Correction(film.t, *what))

    film = Film().build(COLUMN[:3])
    correct("change", 2, 2, 1.0)
    correct("remove", 3)
    assert film.look(COLUMN[:3], times=3) == [0, 2]
    film = Film().build(COLUMN[:2])
    correct("add", 0, 3, 5.0)
    assert film.look(COLUMN[:3], times=3) == [0, 6, 19.8]
    correct("collapse")
    assert film.look(COLUMN[:3], times=4)[-1] == -2
    correct("remove", 4)
    assert film.look(COLUMN) == [0, 6, 19.8, 35.84]
