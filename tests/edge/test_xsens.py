"""MVN's datagrams and files, and the windows that are made of them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.events import Context, Face, Pose
from edge.signals.conduct import FEATURES, Conduct
from edge.sources.xsens_protocol import XsensProtocol
from host_tools.cell.xsens import datagrams
from host_tools.formats.channels import Choices
from host_tools.formats.files import open_recording
from tests.support import cotrust, json_lines, refusal

RATES = np.tile([(3.0, 4, 0), (0, 0, 1), (0, 2, 0), (1, 2, 2)], (23, 1, 1))


def standing(x):
    return np.column_stack([np.full(23, x), np.zeros(23), np.linspace(0.9, 1.8, 23)])


def stream(seconds=4):
    """Someone who walks from x = 0 towards a robot at x = 2, with each datagram's time."""
    return [
        (count / 60, datagram)
        for count in range(seconds * 60)
        for datagram in datagrams(count, standing(0.1 * count / 60), RATES)
    ]


def received(timed):
    protocol = XsensProtocol((2, 0))
    return [pose for t, datagram in timed for pose in protocol.receive(datagram, t)]


def true(poses):
    return all(pose.joints[0] == pytest.approx(0.1 * pose.taken - 2, abs=0.002) for pose in poses)


def test_a_frame_gives_joints_from_the_robot_and_92_magnitudes():
    poses = received(stream())
    assert len(poses) == 40 and true(poses)
    assert poses[0].magnitudes == [5, 1, 2, 3] * 23


def test_lost_and_reordered_datagrams_give_no_wrong_pose():
    rng, timed = np.random.default_rng(0), stream(20)
    order = np.argsort(np.arange(len(timed)) + rng.uniform(0, 5, len(timed)))
    poses = received([(timed[at][0], timed[was][1]) for at, was in enumerate(order) if rng.random() > 0.1])
    assert len(poses) > 120 and np.all(np.diff([pose.taken for pose in poses]) > 0)
    assert all(pose.joints[0] == pytest.approx(0.1 * pose.taken - 2, abs=0.004) for pose in poses)


def test_late_frames_are_not_taken_for_the_present():
    poses = received([(2.0 if 1 < t < 2 else t, datagram) for t, datagram in stream()])
    assert true(poses) and not any(1.05 < pose.taken < 1.7 for pose in poses)


def test_another_avatar_is_ignored():
    assert not received([(n / 60, each) for n in range(60) for each in datagrams(n, standing(1), RATES, 1)])


@given(st.lists(st.tuples(st.integers(0, 35), st.integers(0, 700), st.binary(max_size=8)), max_size=12))
def test_damaged_datagrams_raise_nothing_and_give_finite_numbers(damage):
    timed = stream(1)[:36]
    for which, at, junk in damage:
        t, whole = timed[which]
        timed[which] = t, whole[:at] + junk + (whole[at + len(junk) :] if junk else b"")
    assert all(np.isfinite([*pose.joints, *pose.magnitudes]).all() for pose in received(timed))


def test_motion_is_relative_to_the_robot_and_each_input_is_masked_alone():
    conduct = Conduct()
    for pose in received(stream()):
        conduct.add(pose)
        conduct.add(Face(pose.t, pose.taken, [0.1] * 8))
    conduct.add(Context(4, {"tool_speed": 250, "distance": 500}))
    names = [name for group in FEATURES.values() for name in group]
    measured = dict(zip(names, conduct.measure(4, conduct.live(4)), strict=True))
    assert [
        measured[name] for name in ("distance", "approach", "lean", "speed", "nearness")
    ] == pytest.approx([1.75, 0.1, 0, 0.25, 1], abs=0.02)
    for t in (4.0, 4.2, 4.4):
        conduct.add(Face(t, t, []))
        conduct.add(Pose(t, t, pose.joints))
    assert list(conduct.live(4.4)) == ["motion"]
    assert not conduct.live(4.9)


def mvnx(path):
    def frame(count):
        parts = zip(
            ("velocity", "angularVelocity", "acceleration", "angularAcceleration"),
            RATES.swapaxes(0, 1),
            strict=True,
        )
        texts = (
            f"<{name}>{' '.join(map(str, values.ravel()))}</{name}>"
            for name, values in (("position", standing(0.1 * count / 60)), *parts)
        )
        return f'<frame time="{count * 1000 // 60}" index="{count}" type="normal">{"".join(texts)}</frame>'

    path.write_text(
        '<mvnx xmlns="http://www.xsens.com/mvn/mvnx" version="4"><subject frameRate="60"><frames>'
        f'<frame time="0" type="tpose"><position>0</position></frame>{"".join(map(frame, range(480)))}'
        "</frames></subject></mvnx>"
    )
    return path


def test_an_mvnx_file_replays_and_converts_with_nothing_worn(tmp_path):
    file = mvnx(tmp_path / "walk.mvnx")
    assert cotrust("convert", file, "--robot", 2, 0, "--out", tmp_path / "walk.mcap").returncode == 0
    assert cotrust("convert", tmp_path / "walk.mcap", "--out", tmp_path / "csv").returncode == 0
    folder = next((tmp_path / "csv").rglob("motion.csv")).parent
    for source in (tmp_path / "walk.mcap", folder):
        poses = list(open_recording(source, Choices()).streams["motion"]())
        assert len(poses) == 80 and true(poses) and poses[9].magnitudes == [5, 1, 2, 3] * 23
    last = json_lines("replay", file, "--robot", 2, 0)[-1]
    assert last["sensors"] == ["motion"] and last["state"] != "unknown"


def test_a_cut_mvnx_file_is_refused(tmp_path):
    file = mvnx(tmp_path / "walk.mvnx")
    file.write_bytes(file.read_bytes()[:2000])
    assert "not a whole MVNX" in refusal("info", file)
