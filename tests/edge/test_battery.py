"""Both gauges, faked under smbus2 at the kernel's ioctl."""

import errno
import os
import socket
from argparse import Namespace
from dataclasses import replace

import pytest
from smbus2 import smbus2

from edge import systemd
from edge.formats import mcap_file, mcap_reader
from edge.site import BatterySite
from edge.sources.battery import Battery, read_gauge
from host_tools.commands import run
from tests.rig import begin
from tests.support import eventually


@pytest.fixture
def chips(monkeypatch):
    """Registers by address. Each goes on the wire high byte first."""
    chips, chosen = {}, []

    def ioctl(descriptor, request, message):
        if request == smbus2.I2C_SLAVE:
            chosen.append(message)
        elif request == smbus2.I2C_SMBUS:
            assert message.read_write == smbus2.I2C_SMBUS_READ
            if chosen[-1] not in chips:
                raise OSError(errno.EREMOTEIO, "Remote I/O error")
            message.data.contents.block[1:3] = list(chips[chosen[-1]].get(message.command, 0).to_bytes(2))

    monkeypatch.setattr(smbus2, "ioctl", ioctl)
    return chips


def site(gauge, **more):
    return BatterySite(gauge, os.devnull, **more)


def test_the_datasheets_examples(chips):
    chips |= {0x36: {2: 0xC350, 4: 0x6680}, 0x41: {2: 1850 << 3 | 2}}
    assert read_gauge(site("max1704x")) == (100, 3.906)
    assert read_gauge(site("max1704x", cells=2)) == (100, 7.812)
    assert read_gauge(site("ina219", address=0x41, cells=2)) == (40, 7.4)
    assert "correct battery.cells" in read_gauge(site("ina219", address=0x41))
    assert "no gauge answers at 0x40" in read_gauge(site("ina219"))
    assert "turn I2C on" in read_gauge(BatterySite("ina219", "/dev/i2c-none"))


@pytest.mark.parametrize(
    ("percents", "flat"),
    [
        ([7] * 6, True),
        ([7] * 5, False),
        ([7, 7, 9, 7, 7, 7], False),
        ([5, 5, 5.1, 5.1, 5.2, 5.2], False),
        ([7, 7, 7, None, 7, 7, 7], False),
    ],
)
def test_a_sag_a_charger_and_a_lost_gauge_shut_nothing_down(chips, percents, flat):
    now = [0.0]
    battery = Battery(site("max1704x"), lambda: now[0], lambda job: job())
    for percent in percents:
        chips[0x36] = {2: 0xB000, 4: round(256 * percent)} if percent else {}
        battery.poll([])
        now[0] += 5
    assert battery.flat == flat


def test_a_flat_battery_ends_the_service_with_its_recording_whole(rig, chips, monkeypatch, tmp_path):
    chips[0x36] = {2: 0xB000, 4: 256 * 15}
    rig.site = replace(rig.site, battery=site("max1704x"))
    with rig.service() as service:
        begin(service)
        eventually(lambda: rig.run(service, 0.2) and service.sensors.battery.charge)
        assert service.status()["health"]["battery"] == (
            False,
            "15%, 3.52 V: charge it, with nobody wearing the sensors",
        )

    chips[0x36][4] = 256 * 6
    monkeypatch.setattr(run, "site_of", lambda _: rig.site)
    monkeypatch.setattr(run, "Service", lambda *_, **__: rig.service())
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path.name}{os.getpid()}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, pytest.raises(SystemExit) as end:
        manager.bind(f"\0{tmp_path.name}{os.getpid()}")
        try:
            run.run(Namespace(config=None, wait=True))
        finally:
            assert [manager.recv(99), manager.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    assert end.value.code == systemd.BATTERY_FLAT
    last = max(rig.site.recordings.iterdir())
    assert mcap_reader.read(last).notes == []
    assert {event.percent for event in mcap_file.stored_events(last, "/charge".__eq__)} == {6}
