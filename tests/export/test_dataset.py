import numpy as np
import pytest

from edge.errors import UserError
from edge.events import Phase, Rating
from edge.formats.study import read_study
from edge.trust.inputs import model_inputs
from edge.windows import Windower
from export.dataset import Labels, examples, split_by_person, with_dropouts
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
    assert Labels(STUDY).at(t) == level


def test_without_phases_all_counts_until_a_minute_after_the_last_rating():
    labels = Labels([Rating(10, 2), Rating(20, 6)])
    assert [labels.at(t) for t in (4, 15, 79, 81)] == [2, 6, 6, None]


def test_training_sees_the_very_windows_that_the_pi_does(cohort):
    recording = read_study(cohort)[0][0]
    windower = Windower(recording.settings)
    every = {
        b"".join(values.tobytes() for values in model_inputs(window).values())
        for event in recording.events()
        for window in windower.feed(event)
    }
    inputs = examples([recording]).inputs
    assert len(inputs["ecg"]) > 100
    assert {b"".join(part.tobytes() for part in row) for row in zip(*inputs.values(), strict=True)} <= every


def test_a_person_is_on_one_side_of_the_split_whatever_their_sessions(tmp_path):
    for session in range(6):
        folder = write_session(tmp_path / f"s{session}", ratings="t,score\n6,4\n")
        (folder / "meta.json").write_text(f'{{"operator": "p{session % 3}"}}')
    seen, unseen = split_by_person(examples(read_study(tmp_path)[0]), np.random.default_rng(0))
    assert sorted([*set(seen.people), *set(unseen.people)]) == ["p0", "p1", "p2"]
    with pytest.raises(UserError, match="record at least two"):
        split_by_person(unseen, np.random.default_rng(0))


def test_dropouts_reach_every_combination_and_invent_nothing():
    present = np.tile(np.float32([[1, 1, 1, 1, 1], [0, 1, 0, 0, 1]]), (5000, 1))
    masked = with_dropouts({"present": present}, np.random.default_rng(0))["present"]
    assert (masked <= present).all()
    assert masked[:, :4].any(1).all()
    assert len(np.unique(masked, axis=0)) == 30
