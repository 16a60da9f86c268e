"""cotrust train, from simulated data to a bundle, with the network watched."""

import json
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


def test_a_simulated_study_becomes_a_bundle_that_replays(cohort, tmp_path):
    done = train_offline(cohort, "--out", tmp_path / "bundle", "--epochs", 2, "--json")
    assert done.returncode == 0, done.stderr
    manifest = json.loads(done.stdout)
    trained, scores = manifest["trained_on"], manifest["scores"]
    assert (trained["origin"], len(trained["operators"]), len(scores["operators"])) == ("simulated", 3, 1)
    assert not set(trained["operators"]) & set(scores["operators"])
    assert min(scores["agreement"].values()) >= 0.98
    assert bundle.load("trust", tmp_path / "bundle").manifest["model"]["groups"] == 6
    lines = json_lines("replay", write_session(tmp_path / "session"), "--bundle", tmp_path / "bundle")
    assert lines[-1]["state"] == "provisional"


def test_a_detector_that_has_learnt_nothing_is_trained_offline_and_refused(tmp_path):
    write_towers(tmp_path, 24, (256, 256), seed=1)
    before = sorted(tmp_path.rglob("*"))
    done = train_offline(tmp_path, "--model", "detector", "--epochs", 1, "--out", tmp_path / "bundle")
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("cotrust: export refused")
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize(
    ("ratings", "said"), [({}, "add ratings.csv"), ({"ratings": "t,score\n6,4\n"}, "every rating is 4")]
)
def test_a_study_that_cannot_teach_says_what_to_collect(tmp_path, ratings, said):
    for person in "ab":
        write_session(tmp_path / person, **ratings)
    assert said in refusal("train", tmp_path, "--out", tmp_path / "bundle")
    assert not (tmp_path / "bundle").exists()
