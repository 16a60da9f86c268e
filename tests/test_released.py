"""What each release wrote still opens, whole. Each folder in released/ was made by that release."""

import json
import shutil

import pytest

from edge.events import Rating
from edge.formats import mcap_reader
from edge.formats.profile import profiles_in, write_profile
from edge.site_file import read_site
from host_tools.commands.replay import trust_lines
from tests.support import ROOT

pytestmark = pytest.mark.parametrize(
    "release", sorted((ROOT / "tests/released").iterdir()), ids=lambda p: p.name
)


def test_a_recording_keeps_its_signals_ratings_and_estimates(release, trust):
    recording = mcap_reader.read(release / "shift.mcap")
    assert (recording.about.operator, recording.notes) == ("P01", [])
    assert [mark.score for mark in recording.marks if isinstance(mark, Rating)] == [6]
    assert sum(len(times) for times, _ in recording.inputs["ecg"].read()) == pytest.approx(5 * 125, abs=25)
    sent = [json.loads(line)["sensors"] for _, line in recording.estimates()]
    assert sent[-1] == ["ecg", "gsr"]
    assert [json.loads(line)["sensors"] for line in trust_lines(recording, trust)] == sent


def test_a_site_file_and_a_profile_are_read(release, tmp_path):
    site = read_site(release / "site.toml")
    assert site.inputs == ("ecg", "gsr", "emg", "camera", "motion")
    (profile,) = profiles_in(shutil.copytree(release, tmp_path, dirs_exist_ok=True)).values()
    assert (profile.operator, len(profile.head)) == ("P01", 34)
    assert [write_profile(tmp_path, profile)] == list(profiles_in(tmp_path))
