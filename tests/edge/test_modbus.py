import struct
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.outputs.modbus import Slave, crc16
from edge.outputs.registers import Registers
from edge.trust.estimate import Estimate
from host_tools.cell.cabinet import with_crc

ESTIMATE = Estimate(
    10, 90, True, 93, "calibrated", 3, 6, 61, 6.14, 2, "unknown", ("ecg", "emg"), (), "task", (), 10
)
READ = with_crc(bytes.fromhex("01 04 1000 000c"))
WRITE = with_crc(bytes.fromhex("01 06 1011 0002"))


def slave_with(estimate=ESTIMATE, station=1, base=0x1000):
    registers = Registers(cautious=50)
    registers.estimate = estimate
    return Slave(registers, station, base)


def read(slave, address=0x1000, count=12, now=10.0, function=4, station=1):
    reply, _ = slave.receive(with_crc(struct.pack(">BBHH", station, function, address, count)), now)
    assert reply == with_crc(bytes([station, function, 2 * count]) + reply[3:-2])
    return list(struct.unpack(f">{count}h", reply[3:-2]))


def test_crc_matches_the_published_example():
    assert crc16(bytes.fromhex("01 04 10 00 00 04")) == 0x09F5


@pytest.mark.parametrize("function", [3, 4])
def test_the_register_map(function):
    assert read(slave_with(), function=function) == [93, 2, 3, 6, 61, 90, 61, 2, 0x400D, 0, 3, 1]


def test_another_station_and_base():
    assert read(slave_with(station=7, base=0x2000), 0x2005, 1, station=7) == [90]


@pytest.mark.parametrize(("risk", "register"), [(-1.0, -1), (-2.0, -2), (0.0, 0), (5000.0, 32767)])
def test_risk_keeps_its_codes_and_saturates(risk, register):
    assert read(slave_with(replace(ESTIMATE, risk=risk)))[6] == register


def test_without_a_camera_both_are_minus_three():
    assert read(slave_with(Estimate(0, 50, False)))[6:9] == [-3, -3, 0]


def test_age_is_checked_at_each_reply():
    slave = slave_with()
    assert read(slave, now=10.49)[1:6] == [2, 3, 6, 61, 90]
    assert read(slave, now=10.51)[:6] == [93, 0, 0, 0, 0, 50]


def test_the_cabinets_context_lasts_two_seconds():
    slave = slave_with()
    assert read(slave, 0x1010, 5) == [-1] * 5
    reply, (context,) = slave.receive(with_crc(bytes.fromhex("01 10 1012 0003 06 00fa ffff 0001")), 10)
    assert reply == with_crc(bytes.fromhex("01 10 1012 0003"))
    assert context.values == {"tool_speed": 250, "distance": -1, "failures": 1}
    assert slave.receive(WRITE, 11)[0] == WRITE
    assert read(slave, 0x1010, 5, now=11.9) == [-1, 2, 250, -1, 1]
    assert read(slave, 0x1010, 5, now=12.1) == [-1, 2, -1, -1, -1]


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ("01 01 1000 0001", 1),
        ("01 2b 0e 01 00", 1),
        ("01 03 0fff 0002", 2),
        ("01 03 1000 0016", 2),
        ("01 06 1005 0064", 2),  # nobody may write the advice
        ("01 10 1014 0002 04 0000 0000", 2),
        ("01 03 1000 0000", 3),
        ("01 10 1010 0002 02 0000", 3),
    ],
)
def test_exceptions(request_, reason):
    body = bytes.fromhex(request_)
    assert slave_with().receive(with_crc(body), 10) == (with_crc(bytes([1, body[1] | 0x80, reason])), [])


def test_a_broadcast_is_obeyed_and_not_answered():
    reply, (context,) = slave_with().receive(with_crc(bytes.fromhex("00 06 1010 0005")), 10)
    assert (reply, context.values) == (b"", {"step": 5})


@given(st.binary(max_size=600), st.integers(1, 8))
def test_a_request_is_answered_after_any_junk_and_in_any_pieces(junk, size):
    slave = slave_with()
    slave.receive(junk, 10)
    replies = [slave.receive(READ[at : at + size], 10)[0] for at in range(0, len(READ), size)]
    assert b"".join(replies) == slave_with().receive(READ, 10)[0]


def test_other_slaves_traffic_and_damaged_requests_get_no_answer():
    slave = slave_with()
    theirs = [with_crc(bytes.fromhex("02 04 1000 0004")), with_crc(bytes.fromhex("02 04 08") + READ)]
    for frame in (*theirs, READ[:-1] + b"\0"):
        assert slave.receive(frame, 10) == (b"", [])


def test_of_a_backlog_only_the_last_request_is_answered():
    assert slave_with().receive(WRITE + READ * 3, 10)[0] == slave_with().receive(READ, 10)[0]


@pytest.mark.parametrize("first", [READ, WRITE])
def test_our_own_echo_is_never_answered(first):
    slave = slave_with()
    for now, request in enumerate([first, WRITE, WRITE, READ, WRITE]):
        reply, _ = slave.receive(request, now)
        assert reply
        assert slave.receive(reply, now + 0.01) == (b"", [])


def test_without_an_echo_the_same_write_may_follow_at_once():
    slave = slave_with()
    read(slave)
    assert [slave.receive(WRITE, 10)[0] for _ in range(3)] == [WRITE] * 3


@pytest.mark.parametrize("earlier_echo", [True, False])
def test_a_lost_echo_cannot_set_us_answering_ourselves_for_ever(earlier_echo):
    slave = slave_with()
    slave.receive(slave.receive(READ, 0)[0] * earlier_echo, 0)
    slave.receive(READ, 1)
    reply, rounds = WRITE, 0
    while (reply := slave.receive(reply, 2 + rounds / 200)[0]) and rounds < 100:
        rounds += 1
    assert rounds == 1 if earlier_echo else rounds <= 8
