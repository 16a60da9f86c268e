import zlib

from hypothesis import given
from hypothesis import strategies as st

from firmware import wire

frame = st.tuples(
    st.integers(0, 255), st.integers(0, 2**32 - 1), st.integers(-(2**31), 2**31 - 1), st.integers(0, 65535)
)


def test_the_layout_is_as_documented():
    body = bytes.fromhex("a55a 83 01000000 feffffff 0302")
    assert wire.pack(wire.SAMPLE, 1, -2, 0x0203) == body + zlib.crc32(body).to_bytes(4, "little")


@given(st.lists(frame), st.integers(1, 40))
def test_frames_survive_any_split(frames, size):
    data, decoder = b"".join(wire.pack(*f) for f in frames), wire.Decoder()
    assert [f for at in range(0, len(data), size) for f in decoder.feed(data[at : at + size])] == frames
    assert decoder.dropped == 0


def test_any_flipped_bit_costs_exactly_its_own_frame():
    frames = [(wire.SAMPLE, n, 0x5AA5, 0x5AA5) for n in range(3)]  # payloads that look like SYNC
    for bit in range(8 * wire.SIZE):
        data, decoder = bytearray(b"".join(wire.pack(*f) for f in frames)), wire.Decoder()
        data[wire.SIZE + bit // 8] ^= 1 << bit % 8
        assert decoder.feed(bytes(data)) == [frames[0], frames[2]]
        assert decoder.dropped == 1


@given(st.binary(min_size=1, max_size=200), frame)
def test_the_frame_after_any_junk_is_found_at_once(junk, good):
    decoder = wire.Decoder()
    assert decoder.feed(junk) + decoder.feed(wire.pack(*good)) == [good]
    assert decoder.dropped >= 1
