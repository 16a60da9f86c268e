import numpy as np
import pytest

from edge.errors import UserError
from edge.events import Phase, Rating
from edge.formats.study import read_study
from edge.trust.inputs import model_inputs
from edge.trust.levels import level7_of
from edge.windows import Windower
from export.dataset import Labels, examples, folds, require_teachable, with_dropouts
from tests.support import write_session

STUDY = [
    Phase(0, "rest"),
    Phase(10, "task", "1"),
    Phase(20, "questionnaire"),
    Rating(24, 2.5),
    Phase(25, "task", "1"),
    Phase(35, "questionnaire"),
    Rating(39, 5.25),
    Phase(40, "post"),
    Phase(130, "task", "2"),
    Rating(150, 7),
    Phase(150, "task", "3"),
]


def level_at(marks, t):
    return (label := Labels(marks).at(t)) and level7_of(label.rating.score)


@pytest.mark.parametrize(
    ("t", "level"),
    [
        (5, None),
        (12, None),
        (14, 3),
        (22, None),
        (27, None),
        (34, 5),
        (99, 5),
        (101, None),
        (140, 7),
        (160, None),
    ],
)
def test_a_rating_labels_the_step_that_it_closes(t, level):
    assert level_at(STUDY, t) == level


def test_without_phases_all_counts_until_a_minute_after_the_last_rating():
    assert [level_at([Rating(10, 2), Rating(20, 6)], t) for t in (4, 15, 79, 81)] == [2, 6, 6, None]


def test_in_a_shift_a_rating_labels_the_minute_before_it():
    marks = [Phase(0, "task", "1", shift=True), Rating(100, 2), Rating(300, 6)]
    assert [level_at(marks, t) for t in (30, 50, 110, 250, 310)] == [None, 2, None, 6, None]


def test_a_block_that_was_cut_short_has_no_label_and_an_undone_end_splits_nothing():
    start = [Phase(0, "task", "1"), Phase(10, "questionnaire", "1"), Rating(10, 7, task="1", step=1)]
    cut = [*start, Phase(12, "task", "1"), Phase(30, "post", "1")]
    assert [level_at(cut, t) for t in (8, 25, 40)] == [7, None, None]
    undone = [*start, *(Phase(t, phase, "1") for t, phase in ((12, "post"), (13, "task"), (14, "post")))]
    assert level_at(undone, 40) == 7


def test_training_sees_the_very_windows_that_the_pi_does(cohort):
    recording = read_study(cohort)[0][0]
    windower = Windower(recording.settings)
    inputs = examples([recording]).inputs
    every = {
        b"".join(own[name].tobytes() for name in inputs)
        for event in recording.events()
        for own in map(model_inputs, windower.feed(event))
    }
    assert len(inputs["ecg"]) > 100
    assert {b"".join(part.tobytes() for part in row) for row in zip(*inputs.values(), strict=True)} <= every


def test_a_person_is_on_one_side_of_the_split_whatever_their_sessions(tmp_path):
    for session in range(6):
        folder = write_session(tmp_path / f"s{session}", ratings="t,score\n6,4\n")
        (folder / "meta.json").write_text(f'{{"operator": "p{session % 3}"}}')
    all_ = examples(read_study(tmp_path)[0])
    assert sorted(tuple(set(all_.people[fold])) for fold in folds(all_, 5, 0)) == [("p0",), ("p1",), ("p2",)]
    with pytest.raises(UserError, match="collect at least 12"):
        require_teachable(all_)
    with pytest.raises(UserError, match="record at least three"):
        require_teachable(all_.take(all_.people != "p0"))


def test_dropouts_reach_every_combination_and_invent_nothing(cohort):
    all_ = examples(read_study(cohort)[0])
    masked = with_dropouts(all_, np.random.default_rng(0))
    assert all((masked[name] <= all_.inputs[name]).all() for name in ("present", "known"))
    assert masked["present"][:, :4].any(1).all()
    assert len(np.unique(masked["present"], axis=0)) == 30
