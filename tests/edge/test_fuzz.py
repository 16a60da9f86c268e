"""Each parser of a wire, on bytes that nobody should send, cut anywhere."""

import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.errors import UserError
from edge.events import Samples
from edge.outputs.modbus import Slave, crc16
from edge.outputs.registers import Registers
from edge.sources.board import BoardProtocol
from edge.sources.trigno_protocol import Rows, TrignoError, set_up
from firmware import wire
from host_tools.bench.links import clock_run, greeting, through_damage
from host_tools.board import pins, uf2
from host_tools.cell.cabinet import with_crc
from host_tools.commands.calibrate_gsr import _ohms

WORDS = st.integers(0, 2**32 - 1)
FRAMES = st.builds(
    wire.pack,
    st.sampled_from([1, *range(0x81, 0x86)]),
    WORDS | st.integers(0, 9),
    st.integers(-(2**31), 2**31 - 1),
    st.integers(0, 65535),
)


def test_no_wrong_sample_gets_through_and_no_whole_one_is_lost():
    wrong, lost = through_damage(30_000)
    assert wrong == 0
    assert lost <= 1  # a cut frame can borrow its last byte from the next


def test_the_clocks_agree_within_a_millisecond_and_the_fit_knows_how_well():
    errors, reported = np.array([clock_run(seed) for seed in range(300)]).T
    assert np.mean(errors <= 0.001) >= 0.99
    assert np.mean(errors <= reported) >= 0.98
    assert np.median(reported) < 0.001


@given(st.lists(FRAMES | st.binary(max_size=40)))
def test_the_boards_counter_only_ever_rises(pieces):
    protocol, due = BoardProtocol(), 0
    protocol.receive(greeting(protocol.start()), 0)
    for run in (run for piece in pieces for run in protocol.receive(piece, 0)):
        assert isinstance(run, Samples)
        assert run.counter >= due
        due = run.counter + len(run.rows)


@given(st.lists(st.binary(max_size=300) | st.binary(max_size=12).map(lambda body: with_crc(b"\x01" + body))))
def test_modbus_says_only_whole_frames_and_recovers(pieces):
    slave = Slave(Registers(50), 1, 0x1000)
    for now, piece in enumerate(pieces):
        reply, _ = slave.receive(piece, now)
        assert not reply or (reply[0], crc16(reply)) == (1, 0)
    assert len(slave.receive(with_crc(bytes.fromhex("01 04 1000 000c")), 999)[0]) == 29


@given(st.lists(st.binary(max_size=200)))
def test_trignos_rows_are_counted_and_in_range(pieces):
    rows = Rows({1: 1, 2: 2}, 1, 2)
    runs = [run for piece in pieces for run in rows.receive(piece, 0)]
    assert sum(len(run.rows) for run in runs) == sum(map(len, pieces)) // 64
    assert all(abs(run.rows).max() < 6e6 for run in runs)


@given(st.data())
def test_trignos_replies_give_a_sane_rate_or_a_clear_error(data):
    odd = st.text(max_size=8) | st.floats().map(str) | st.sampled_from(["0", "-1", "1e400", "99", "NO"])
    script = set_up(1, 2, arm=False)
    asked = next(script)
    with pytest.raises((StopIteration, TrignoError)) as end:
        while True:
            usual = {"ED?": "YES", "EX?": "1", "MG?": "17", "AL?": "0.0135"}.get(asked[-3:], "OK")
            asked = script.send(data.draw(odd) if data.draw(st.integers(0, 20)) == 7 else usual)
    assert "; " in str(end.value) if end.type is TrignoError else 400 <= end.value.value[0] <= 10_000


@given(st.text(max_size=12) | st.from_regex(r"(gsr|sck|\d{1,4})[=.,kM]\w{0,3}", fullmatch=True))
def test_what_is_typed_for_pins_and_resistors_is_read_or_refused(text):
    with suppress(UserError):
        assert all(0 <= pin <= 28 for pin in pins.parse([text]).values())
    with suppress(UserError):
        assert 47e3 <= _ohms(text) <= 470e3


@given(st.binary(max_size=1100), st.booleans())
def test_no_scrap_passes_for_a_uf2_file(tmp_path_factory, scrap, headed):
    (path := tmp_path_factory.getbasetemp() / "scrap.uf2").write_bytes(
        struct.pack("<2I", 0x0A324655, 0x9E5D5157) * headed + scrap
    )
    with pytest.raises(UserError, match="not a whole UF2"):
        uf2.read(path)
