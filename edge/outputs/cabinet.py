"""The serial link to the robot cabinet, as Modbus RTU or as JSON lines."""

from collections.abc import Collection

from edge.events import Event
from edge.link import Now
from edge.outputs.modbus import Slave
from edge.outputs.registers import Registers
from edge.port import Port
from edge.site import CabinetSite
from edge.trust.estimate import Estimate


class Cabinet:
    def __init__(self, site: CabinetSite, cautious: int, now: Now) -> None:
        self._port = Port("cabinet", str(site.port), now, site.baud, site.parity[0].upper())
        self._now = now
        self._cautious = cautious
        self._registers = Registers(cautious)
        self._slave = (
            Slave(self._registers, site.station, site.base, site.baud) if site.protocol == "modbus" else None
        )
        self._cut_short = False

    def descriptors(self) -> list[int]:
        return self._port.descriptors()

    def publish(self, estimate: Estimate) -> None:
        self._registers.estimate = estimate
        # A line that cannot go now never goes: by its turn it would be old.
        if not self._slave and not self._port.busy:
            line = (
                "\n" * self._cut_short + estimate.as_of(self._now(), self._cautious).to_json() + "\n"
            ).encode()
            if sent := self._port.write(line):
                self._cut_short = sent < len(line)

    def poll(self, ready: Collection[int]) -> list[Event]:
        data = self._port.read(ready)
        if not data or not self._slave:
            return []
        reply, written = self._slave.receive(data, self._now())
        if reply:
            self._port.write(reply)
        return list(written)

    def close(self) -> None:
        self._port.close()
