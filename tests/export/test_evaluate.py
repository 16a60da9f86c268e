import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from edge.formats.profile import Profile, profiles_in, write_profile
from edge.formats.study import read_study
from edge.models import SHIPPED
from edge.trust import fitting
from edge.trust.belief import TILT, normalised
from export import evaluate, metrics, profile
from export.baselines import majority
from export.beliefs import Said
from export.dataset import EVERY_S, Examples, examples
from tests.support import ROOT, json_lines, refusal, write_session


def made_up(levels, people):
    """Ten windows for each rating."""
    levels, count = np.repeat(levels, 10), 10 * len(levels)
    rows = np.arange(count)
    return Examples(
        {},
        levels,
        np.repeat(people, 10),
        rows * EVERY_S,
        rows // 10,
        rows,
        rows.astype(str),
        np.full((count, 7), 1 / 7),
    )


def saying(levels, sure=1.0):
    return Said.of(np.eye(7)[np.asarray(levels) - 1])._replace(confidence=np.broadcast_to(sure, len(levels)))


def test_a_model_that_knows_nothing_has_an_auc_of_a_half_whatever_each_fold_learnt():
    all_ = made_up([7, 7, 7, 1, 1, 1, 1, 7], ["a"] * 4 + ["b"] * 4)
    said = Said.of(evaluate.out_of_fold(all_, majority, evaluate.person_folds(all_, 2, 0))[""])
    assert metrics.score(all_, said)["auc"] == 0.5
    assert metrics.score(all_, saying(all_.levels))["auc"] == 1


def test_scores_are_scikit_learns_for_each_person_and_then_averaged():
    rng = np.random.default_rng(0)
    all_ = made_up(rng.integers(1, 8, 60), ["a"] * 45 + ["b"] * 15)
    said = saying(np.where(rng.random(600) < 0.5, all_.levels, rng.integers(1, 8, 600)))
    scores, pairs = (
        metrics.score(all_, said),
        [(all_.level3[part], said.level3[part]) for part in np.split(np.arange(600), [450])],
    )
    assert scores["balanced3"] == pytest.approx(
        np.mean([balanced_accuracy_score(*pair) for pair in pairs]), abs=1e-4
    )
    assert scores["f1"] == pytest.approx(
        np.mean([f1_score(*pair, average="macro") for pair in pairs]), abs=1e-4
    )
    # With two people, a draw is of one, the other or both: never of windows.
    assert scores["intervals"]["balanced3"] == pytest.approx(
        sorted(balanced_accuracy_score(*pair) for pair in pairs), abs=1e-4
    )


def test_delay_false_interventions_and_calibration_on_a_worked_example():
    all_ = made_up([6, 6, 2, 2], ["a"] * 4)
    scores = metrics.score(all_, saying([6] * 5 + [1] * 2 + [6] * 16 + [2] * 17, sure=0.7))
    assert scores["transition_delay_s"] == pytest.approx(3 * EVERY_S)
    assert scores["false_interventions_per_hour"] == pytest.approx(3600 / (40 * EVERY_S), abs=1e-3)
    assert scores["calibration_error"] == pytest.approx(0.3)
    assert scores["confusion3"] == [[17, 0, 3], [0, 0, 0], [2, 0, 18]]


def test_no_fold_is_scored_by_a_model_that_met_its_people(cohort):
    all_, met = examples(read_study(cohort)[0]), []

    def spy(train):
        return lambda held: met.append(set(train.people) & set(held.people)) or np.full((len(held), 7), 1 / 7)

    evaluate.out_of_fold(all_, spy, evaluate.person_folds(all_, None, 0))
    assert met == [set()] * 4


def test_evaluate_gives_the_designs_keys_the_papers_tables_and_a_page(cohort, tmp_path):
    (result,) = json_lines(
        "evaluate", cohort, "--folds", 2, "--epochs", 1, "--tables", "--json", "--out", tmp_path / "a.html"
    )
    assert (result["split"], result["origin"], result["beats_baselines"]) == (
        "participant",
        "simulated",
        False,
    )
    assert result["models"].keys() >= {"default", "majority", "cp_alone", "schedule_alone", "boosted_trees"}
    assert result["models"]["default"].keys() >= {"accuracy3", "balanced3", "accuracy7"}
    tables = result["tables"]
    assert [len(tables[number]) for number in ("I", "II", "III", "IV")] == [6, 9, 5, 2]
    leaky, honest = (row["accuracy3"][0] for row in tables["leaky"].values())
    assert leaky > honest
    assert "LEAK" in (tmp_path / "a.html").read_text()


def test_the_shipped_bundle_beats_chance_on_new_people_but_not_on_shuffled_ratings(tmp_path):
    subprocess.run(
        [
            sys.executable,
            "-m",
            "host_tools.cli",
            "sim",
            "cohort",
            "--people",
            "8",
            "--seed",
            "902",
            "--out",
            tmp_path,
        ],
        cwd=ROOT,
        check=True,
    )
    real, shuffled = (
        json_lines("evaluate", tmp_path, "--bundle", SHIPPED / "trust", "--json", *more)[0]
        for more in ([], ["--shuffle"])
    )
    assert real["gain_over"]["majority"][0] > 0
    assert shuffled["models"]["default"]["balanced3"] == pytest.approx(1 / 3, abs=0.07)
    assert not shuffled["beats_baselines"]


def test_a_head_learns_a_persons_bias_from_ten_ratings_and_not_their_noise():
    rng = np.random.default_rng(0)
    place, embeddings = rng.uniform(1, 5, 210), rng.normal(size=(210, 32))
    logits, levels = -0.5 * (np.arange(1, 8) - place[:, None]) ** 2, np.round(place + 2).astype(int)
    head = fitting.fit_head(logits[:10], embeddings[:10], levels[:10])
    fitted = normalised(fitting.apply_head(head, logits, embeddings))
    assert (
        fitting.errors(fitted, levels)[10:].mean()
        < 0.5 * fitting.errors(normalised(logits), levels)[10:].mean()
    )
    assert abs((fitted @ TILT * 3 + 4 - levels)[10:].mean()) < 0.5


def test_ratings_needed_grows_as_the_gain_shrinks():
    noise = np.random.default_rng(0).normal(0, 0.3, 20)
    needs = [fitting.ratings_needed(noise - noise.mean() + gain) for gain in (0.5, 0.1, 0.05, -0.1)]
    assert (needs[0], needs[3]) == (0, None)
    assert 0 < needs[1] < needs[2]


NO_TORCH = "import sys; sys.modules.update(torch=None, scipy=None, sklearn=None)\n"
NO_TORCH += "from host_tools.cli import main; sys.exit(main())"


def test_calibrate_needs_no_torch_and_keeps_the_old_profile_unless_the_new_is_better(cohort, tmp_path):
    theirs = shutil.copytree(min(cohort.iterdir()), tmp_path / "ana")
    _, *rows = (theirs / "ratings.csv").read_text().splitlines()
    # Somebody who says 7 whenever most would say 3 or more.
    rows = [
        f"{row.split(',')[0]},{7 if float(row.split(',')[1]) >= 3 or at % 6 else 2}"
        for at, row in enumerate(rows)
    ]
    rows[0] = rows[0][:-1] + "2"

    def calibrate(count):
        (theirs / "ratings.csv").write_text("\n".join(["t,score", *rows[:count]]))
        command = [
            sys.executable,
            "-c",
            NO_TORCH,
            "calibrate",
            "operator",
            theirs,
            "--out",
            tmp_path / "profiles",
            "--json",
        ]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        return json.loads(done.stdout) if done.stdout else done.stderr

    assert "collect 3 more" in calibrate(7)
    first = calibrate(15)
    assert (first["saved"], first["state"], first["ratings"]) == (True, "provisional", 15)
    assert first["scores"]["new"] < first["scores"]["old"]
    (path,) = (tmp_path / "profiles").iterdir()
    before = path.read_bytes()
    assert "has seen these ratings" in calibrate(15)["why"]
    assert (path.read_bytes(), path.stat().st_mode & 0o077) == (before, 0)


def test_calibrate_says_what_to_collect(cohort, tmp_path):
    assert "pick one with --operator" in refusal("calibrate", "operator", cohort, "--out", tmp_path)
    unrested = write_session(tmp_path / "a", ratings="t,score\n5,2\n")
    assert "record a rest" in refusal("calibrate", "operator", unrested, "--out", tmp_path)


def test_knowing_a_persons_bias_does_not_pass_for_reading_their_body(trust):
    passed = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        place = rng.uniform(1, 5, 60)
        expected = normalised(-0.5 * (np.arange(1, 8) - place[:, None]) ** 2)
        levels = np.round(place + 2 + rng.normal(0, 0.5, 60)).clip(1, 7).astype(int)
        noise, unseen = rng.normal(size=(60, 32)), np.ones(60, bool)
        rated = profile.Rated(levels, np.log(expected + 1e-4), noise, expected, [], unseen)
        passed += profile._ratings_needed(profile._errors(rated, trust, None), unseen) == 0
    assert passed <= 1


def test_ratings_that_the_bundle_was_trained_on_prove_nothing(cohort, trust, tmp_path):
    theirs = read_study(min(cohort.iterdir()))[0]
    theirs[0].about.session, trained = "s", {"operators": [theirs[0].about.operator], "held_out": []}
    seen, unseen = (
        profile.calibrate(theirs, replace(trust, manifest=trust.manifest | {"trained_on": own}), tmp_path)
        for own in (trained | {"sessions": ["s"]}, trained | {"sessions": ["another"]})
    )
    assert (seen["trained_on"], seen["more_ratings"], unseen["trained_on"]) == (seen["ratings"], 10, 0)


def test_a_profile_for_another_bundle_replaces_none(tmp_path):
    for digest, head in (("a", 1.0), ("b", 2.0), ("a", 3.0), ("b", 4.0)):
        write_profile(tmp_path, Profile("Ana", digest, [head], False, {}, []))
    assert sorted((each.bundle, *each.head) for each in profiles_in(tmp_path).values()) == [
        ("a", 3),
        ("b", 4),
    ]


def test_the_interval_over_eight_people_errs_no_more_than_it_says():
    gains = np.random.default_rng(0).normal(size=(1000, 8))
    assert np.mean([metrics.interval(row)[0] > 0 for row in gains]) < 0.035
