"""Sessions as the real service records them."""

import errno
import json
import os
import threading
import time
import tracemalloc
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader

from edge import disk
from edge import events as ev
from edge.errors import UserError
from edge.formats import mcap_file, mcap_reader
from edge.formats.mcap_writer import RecordingWriter
from edge.formats.recording import About
from edge.formats.study import read_study
from edge.site import RecordingSite, StudySite
from edge.study import recorder
from export.dataset import examples
from host_tools.commands.replay import trust_lines
from tests.rig import act, answer, begin, look
from tests.support import eventually

PLAN = StudySite(blocks=2, rest_s=2, post_s=4, tasks=(("low", "Build."),))


def files(rig):
    return sorted(rig.site.recordings.glob("*"))


def to_first_step(rig, service):
    """Returns the estimates on the way."""
    sent = rig.run(service, 4)
    act(service, "next")
    sent += rig.run(service, 2.3)
    answer(service, 2)
    act(service, "next")
    return sent


def trust_ratings(recording):
    return [mark for mark in recording.marks if isinstance(mark, ev.Rating) and mark.kind == "trust"]


@pytest.fixture
def recorded(rig):
    """A session with a dropout, a stall and a pause in it, and the lines that were sent meanwhile."""
    with rig.service(study=PLAN) as service:
        rig.run(service, 2)
        begin(service)
        sent = to_first_step(rig, service)
        for score in (6, 3):
            sent += rig.run(service, 5)
            act(service, "next")
            sent += rig.run(service, 0.5)
            answer(service, score)
        rig.silent = True
        sent += rig.run(service, 1.5)
        rig.silent = False
        sent += rig.run(service, 5)
        rig.now += 2
        sent += rig.run(service, 1)
        for action in ("pause", "resume"):
            act(service, action)
            sent += rig.run(service, 4)
        answer(service, 5)
        act(service, "close")
        rig.run(service, 2)
    (path,) = files(rig)
    return path, [estimate.to_json() for estimate in sent]


def test_replay_gives_the_very_estimates_that_were_sent(recorded, trust):
    path, sent = recorded
    recording = mcap_reader.read(path)
    replayed = list(trust_lines(recording, trust))
    assert replayed == [line for _, line in recording.estimates()]
    assert set(sent) < set(replayed)  # the stall's backlog is recorded, and was not sent
    assert (replayed[0], replayed[-1]) == (sent[0], sent[-1])
    assert {json.loads(line)["phase"] for line in replayed} == {
        "prep",
        "rest",
        "task",
        "questionnaire",
        "post",
    }
    assert (recording.about.operator, recording.about.origin, recording.about.aborted) == (
        "P01",
        "simulated",
        False,
    )


def test_the_signals_and_ratings_come_back_and_label_windows(recorded, rig):
    recording = mcap_reader.read(recorded[0])
    times, mv = (np.concatenate(part) for part in zip(*recording.inputs["ecg"].read(), strict=True))
    first = int(np.abs(np.lib.stride_tricks.sliding_window_view(rig.mv[:900], 50) - mv[:50]).sum(1).argmin())
    assert mv[:1500] == pytest.approx(rig.mv[first : first + 1500], abs=1e-3)
    assert np.diff(times[:1500]) == pytest.approx(0.008, abs=2e-4)
    assert np.diff(times).min() >= 0
    assert np.diff(times).max() == pytest.approx(4, abs=0.1)  # nothing of the pause is kept
    assert [(rating.score, rating.step, len(rating.items)) for rating in trust_ratings(recording)] == [
        (6, 1, 4),
        (3, 2, 4),
    ]
    assert examples([recording]).labelled().levels.tolist()[:4] == [6, 6, 3, 3]


def test_the_stock_reader_opens_it_by_its_index_and_only_its_owner_can(recorded, rig):
    with recorded[0].open("rb") as file:
        messages = list(make_reader(file, validate_crcs=True).iter_messages())
    assert {channel.topic for _, channel, _ in messages} >= {
        "/board",
        "/trust",
        "/rating",
        "/phase",
        "/milestone",
    }
    for schema, channel, message in messages:
        assert (schema.encoding, channel.message_encoding) == ("jsonschema", "json")
        assert json.loads(message.data).keys() == json.loads(schema.data)["properties"].keys()
    assert {path.stat().st_mode & 0o077 for path in (rig.site.state, *rig.site.state.rglob("*"))} == {0}


@pytest.mark.parametrize("tail", [b"", bytes(5000)])
def test_a_file_that_is_cut_anywhere_opens_up_to_there(recorded, tmp_path, tail):
    whole, cut = recorded[0].read_bytes(), tmp_path / "cut.mcap"
    lines, counts = [line for _, line in mcap_reader.read(recorded[0]).estimates()], []
    for size in sorted(np.random.default_rng(0).integers(5000, len(whole) * 0.8, 25)):
        cut.write_bytes(whole[:size] + tail)
        recording = mcap_reader.read(cut)
        got = [line for _, line in recording.estimates()]
        assert got == lines[: len(got)]
        assert len(got) / len(lines) > size / len(whole) - 0.15
        assert "cut off" in recording.notes[0]
        counts.append(len(got))
    assert counts == sorted(counts)


def test_damage_in_the_middle_costs_one_stretch_and_is_said(recorded, tmp_path, trust):
    data = bytearray(recorded[0].read_bytes())
    at = data.index(b"zstd", len(data) // 3) + 40
    data[at : at + 4] = b"oops"
    (tmp_path / "hurt.mcap").write_bytes(data)
    hurt, whole = mcap_reader.read(tmp_path / "hurt.mcap"), mcap_reader.read(recorded[0])
    assert hurt.notes[0] == "damaged stretches are left out: 1"
    assert 0 < len(list(whole.estimates())) - len(list(hurt.estimates())) <= 5
    assert len(list(trust_lines(hurt, trust))) == len(list(whole.estimates()))


@pytest.mark.parametrize("content", [b"", b"\x89MCAP0\r\n", b"t,mv\n" * 99])
def test_what_is_no_recording_is_refused(tmp_path, content):
    (tmp_path / "a.mcap").write_bytes(content)
    with pytest.raises(UserError, match="not a recording"):
        mcap_reader.read(tmp_path / "a.mcap")


def test_nothing_is_recorded_without_a_session_or_before_consent(rig):
    with rig.service() as service:
        rig.run(service, 2)
        act(service, "open", operator="P01")
        rig.run(service, 2)
        with pytest.raises(UserError, match="has not agreed"):
            act(service, "next")
        act(service, "abort")
    assert files(rig) == []
    assert "P01" not in (rig.site.state / "session.json").read_text()


def test_a_restart_resumes_the_session_and_the_pause_and_the_parts_join(rig, trust):
    with rig.service(study=PLAN) as service:
        begin(service)
        to_first_step(rig, service)
        rig.run(service, 5)
        act(service, "next")
        answer(service, 1)
        act(service, "pause")
        rig.run(service, 0.5)
    with rig.service() as service:  # with another plan in the site file
        assert {(estimate.state, estimate.phase) for estimate in rig.run(service, 4)} == {("unknown", "task")}
        act(service, "resume")
        act(service, "undo")
        answer(service, 7)
        rig.run(service, 6)
        act(service, "next")
        answer(service, 4)
        assert service.desk.session.flow.here.stage == "post"
        act(service, "abort")
    assert [path.name[-7:] for path in files(rig)] == ["-1.mcap", "-2.mcap"]
    (session,), _ = read_study(rig.site.recordings)
    assert session.about.aborted
    assert [rating.score for rating in trust_ratings(session)] == [7, 4]
    levels = examples([session]).labelled().levels.tolist()
    assert levels == sorted(levels, reverse=True)
    assert set(levels) == {7, 4}
    assert list(trust_lines(session, trust)) == [line for _, line in session.estimates()]


def test_the_check_must_pass_or_be_waived_and_a_second_tap_does_nothing(rig):
    rig.silent = True
    with rig.service() as service:
        begin(service)
        rig.run(service, 1)
        with pytest.raises(UserError, match="Not ready: ecg, gsr"):
            act(service, "next")
        turn = service.desk.turn
        act(service, "next", anyway=True)
        with pytest.raises(UserError, match="moved on"):
            service.desk.act("next", {"turn": turn})
        assert service.desk.session.flow.here.stage == "rest"


def test_the_phase_register_holds_the_robot_for_a_questionnaire(rig):
    with rig.service(study=PLAN) as service:
        begin(service)
        to_first_step(rig, service)
        phases = []
        for step in (
            lambda: None,
            lambda: act(service, "next"),
            lambda: answer(service, 4),
            lambda: act(service, "abort"),
        ):
            step()
            rig.run(service, 0.25)
            phases.append(rig.registers(service)[10])
    assert phases == [3, 4, 3, 0]


def full_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize(("name", "fake"), [("sync", full_disk), ("free_bytes", lambda path: 1000)])
def test_a_full_disk_stops_the_recording_says_so_and_never_the_estimates(rig, caplog, name, fake):
    with rig.service(study=PLAN) as service:
        begin(service, "Secret Name")
        to_first_step(rig, service)
        eventually(
            lambda: rig.site.recordings.exists() and files(rig) and not files(rig)[0].name.startswith(".")
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(recorder, name, fake)
            eventually(lambda: rig.run(service, 0.5) and service.desk.recorder.trouble)
            assert {estimate.state for estimate in rig.run(service, 3)} == {"calibrated"}
            act(service, "next")
            answer(service, 6)
        act(service, "record")
        rig.run(service, 1)
    assert caplog.text.count("recording has stopped") == 1
    assert "Secret" not in caplog.text
    (session,), _ = read_study(rig.site.recordings)
    assert [rating.score for rating in trust_ratings(session)] == [6]  # given while it was stopped


def test_a_disk_that_hangs_never_holds_up_the_loop(rig, monkeypatch):
    freed = threading.Event()
    monkeypatch.setattr(recorder, "sync", lambda file: freed.wait(60))
    monkeypatch.setattr(disk, "_MOST_JOBS", 10)
    with rig.service() as service:
        rig.disk = None
        begin(service)
        assert rig.run(service, 8)[-1].state == "calibrated"
        assert service.desk.recorder.trouble == "the disk is too slow"
        freed.set()


def test_withdrawing_deletes_the_session(rig):
    with rig.service() as service:
        begin(service, "stays")
        act(service, "abort")
        begin(service, "goes")
        rig.run(service, 1)
        act(service, "withdraw")
    assert [mcap_file.read_about(path).operator for path in files(rig)] == ["stays"]
    assert len(list((rig.site.state / "withdrawn").iterdir())) == 1


def test_pilots_are_left_out_even_if_marked_late(rig):
    with rig.service() as service:
        for operator, first, last in (("a", True, True), ("b", False, True), ("c", True, False)):
            begin(service, operator, pilot=first)
            act(service, "pilot", pilot=last)
            act(service, "abort")
    counted, pilots = read_study(rig.site.recordings)
    assert ([each.about.operator for each in counted], len(pilots)) == (["c"], 2)


@pytest.mark.parametrize(("keep_days", "left"), [(None, 2), (400, 2), (30, 1)])
def test_nothing_is_deleted_by_age_unless_the_site_asks(recorded, rig, keep_days, left):
    (rig.site.recordings / "theirs.mcap").write_bytes(b"not ours")
    for path in files(rig):
        os.utime(path, (0, time.time() - 365 * 86400))
    with rig.service(recording=replace(RecordingSite(), keep_days=keep_days)) as service:
        rig.run(service, 0.5)
        eventually(lambda: rig.run(service, 0.2) and len(files(rig)) <= left)
    assert len(files(rig)) == left


def test_a_damaged_session_file_starts_paused(rig):
    rig.site.state.mkdir()
    (rig.site.state / "session.json").write_text('{"paused": fal')
    with rig.service() as service:
        assert {estimate.state for estimate in rig.run(service, 4)} == {"unknown"}


def test_a_session_does_not_end_while_its_answers_are_not_on_disk(rig):
    with rig.service(study=PLAN) as service:
        begin(service)
        to_first_step(rig, service)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(recorder, "sync", full_disk)
            eventually(lambda: rig.run(service, 0.5) and service.desk.recorder.trouble)
            act(service, "next")
            answer(service, 6)
            with pytest.raises(UserError, match="not on disk yet"):
                act(service, "abort")
        while service.desk.session:
            with suppress(UserError):
                act(service, "abort")
            rig.run(service, 0.2)
    assert [rating.score for rating in trust_ratings(read_study(rig.site.recordings)[0][0])] == [6]


def test_a_block_that_lands_early_and_a_collapse_during_the_questions_both_count(rig):
    def table(service, *blocks):
        for _ in range(5):
            service._feed(look(service.now(), [(x, -y, x + 40, 40 - y) for x, y in blocks]))
            rig.run(service, 0.2)
        return service.desk.session.flow.here

    with rig.service(study=replace(PLAN, blocks=5)) as service:
        begin(service)
        to_first_step(rig, service)
        table(service)
        assert table(service, (0, 0)).stage == table(service, (0, 0), (3, 40)).stage == "trust"
        answer(service, 6)
        assert (table(service, (0, 0), (3, 40)).stage, service.desk.session.flow.here.step) == ("trust", 2)
        table(service, (0, 0), (70, 0))
        answer(service, 1)
        assert service.desk.session.flow.here.stage == "post"
    assert [rating.collapsed for rating in trust_ratings(mcap_reader.read(files(rig)[0]))] == [False, True]


def test_a_live_recording_takes_no_more_memory_as_it_goes(tmp_path):
    with (tmp_path / "live.mcap").open("wb") as file:
        writer = RecordingWriter(file, About("a"), ev.Settings(), indexed=False)
        tracemalloc.start()
        for t in range(2000):
            writer.write([ev.Tick(t)])
            writer.flush()
        grown = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        writer.finish()
    assert grown < 100_000


def test_damage_where_the_topics_are_named_costs_only_that_stretch(rig):
    with rig.service() as service:
        rig.run(service, 1)
        begin(service)
        rig.run(service, 8)
    (path,) = files(rig)
    data = bytearray(path.read_bytes())
    data[data.index(b"zstd", data.index(b"zstd") + 1) + 40] ^= 1  # in the second chunk
    path.write_bytes(data)
    recording = mcap_reader.read(path)
    assert recording.notes == ["damaged stretches are left out: 1"]
    assert sum(len(times) for times, _ in recording.inputs["ecg"].read()) > 7 * 125
