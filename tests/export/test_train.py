"""cotrust train, from simulated data to a bundle, with the network watched."""

import json
import shutil
import subprocess
import sys

import pytest

from edge import bundle
from export import gate
from host_tools.sim.towers import write_towers
from tests.support import ROOT, json_lines, refusal, write_session

WATCHED = """
import os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("NETWORK", event, arguments, file=sys.__stderr__, flush=True)
        os._exit(9)
sys.addaudithook(watch)
from host_tools.cli import main
sys.exit(main())
"""


def train_offline(*arguments):
    gate.prepare()  # the one download, which is made once
    command = [sys.executable, "-c", WATCHED, "train", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.mark.parametrize(("model", "layers"), [("default", 2), ("pptp", 24)])
def test_a_simulated_study_becomes_a_bundle_that_replays(cohort, tmp_path, model, layers):
    done = train_offline(cohort, "--out", tmp_path / "bundle", "--model", model, "--epochs", 2, "--json")
    assert done.returncode == 0, done.stderr
    manifest = json.loads(done.stdout)
    trained, scores = manifest["trained_on"], manifest["scores"]
    assert (trained["origin"], len(trained["operators"]), len(trained["held_out"])) == ("simulated", 4, 1)
    assert (scores["split"], manifest["calibrated"]) == ("participant", False)
    assert min(scores["agreement"].values()) >= 0.98
    size = bundle.load("trust", tmp_path / "bundle").manifest["model"]
    assert size["groups"] * (size["plain"] + 1) == layers
    lines = json_lines("replay", write_session(tmp_path / "session"), "--bundle", tmp_path / "bundle")
    assert lines[-1]["state"] == "provisional"


@pytest.mark.parametrize("start", ["shipped", "ultralytics"])
def test_fine_tuning_on_proposed_labels_gives_a_score_before_and_after(tmp_path, start):
    (rendered := tmp_path / "rendered").mkdir()
    write_towers(rendered, 30, (320, 240), seed=2)
    assert "--propose DIR drafts them" in refusal(
        "train",
        shutil.copytree(rendered / "images", tmp_path / "bare"),
        "--model=detector",
        "--out",
        tmp_path / "b",
    )
    json_lines("tower", tmp_path / "bare", "--propose", tmp_path / "photos", "--json")
    command = tmp_path / "photos", "--model=detector", "--epochs=1", "--json", "--out", tmp_path / "bundle"
    if (
        start == "ultralytics"
    ):  # its architecture, with random weights: all of the way runs, and the gate refuses it
        assert "export refused" in train_offline(*command, "--from", "yolov5n.yaml").stderr
        return
    done = train_offline(*command)
    assert done.returncode == 0, done.stderr
    scores = json.loads(done.stdout)["scores"]
    assert min(scores["before"]["map50"], scores["map50"]) > 0.8
    assert json_lines("tower", rendered / "images/00000.jpg", "--detector", tmp_path / "bundle", "--json")[0][
        "blocks"
    ]


def test_a_detector_that_has_learnt_nothing_is_trained_offline_and_refused(tmp_path):
    write_towers(tmp_path, 24, (256, 256), seed=1)
    before = sorted(tmp_path.rglob("*"))
    done = train_offline(tmp_path, "--model", "detector", "--epochs", 1, "--out", tmp_path / "bundle")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("cotrust: export refused")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("ratings", "said"),
    [({}, "add ratings.csv"), ({"ratings": "t,score\n4,4\n4.9,4\n5.9,4\n7,4\n"}, "every rating is medium")],
)
def test_a_study_that_cannot_teach_says_what_to_collect(tmp_path, ratings, said):
    for person in "abc":
        write_session(tmp_path / person, 8, **ratings)
    assert said in refusal("train", tmp_path, "--out", tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()
