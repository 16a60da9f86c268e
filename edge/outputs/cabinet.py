"""The serial link to the robot cabinet, as Modbus RTU or as JSON lines."""

from collections.abc import Collection

from edge.events import Event
from edge.link import Now, Status
from edge.outputs.modbus import Slave
from edge.outputs.registers import Registers
from edge.port import Port
from edge.site import CabinetSite
from edge.trust.estimate import Estimate

_LATELY_S = 10.0
IDLE = "it has polled, and not lately; its program may be between moves, or stopped"
# From the best sign of life to the least.
_SIGNS = {
    "refused": "it asks for registers that are not there; make its address and cabinet.base the same",
    "served": "",
    "other": "it polls another station; make its station and cabinet.station the same",
    "bytes": "its bytes make no frame; swap A and B, or match cabinet.baud and cabinet.parity to it",
}


class Cabinet:
    def __init__(self, site: CabinetSite, cautious: int, now: Now, patient: bool = False) -> None:
        self.status = Status("cabinet")
        self._port = Port("cabinet", str(site.port), now, patient, site.baud, site.parity[0].upper())
        self._now = now
        self._cautious = cautious
        self._registers = Registers(cautious)
        self._slave = (
            Slave(self._registers, site.station, site.base, site.baud) if site.protocol == "modbus" else None
        )
        self._cut_short = False

    def descriptors(self) -> list[int]:
        return self._port.descriptors()

    def diagnosis(self) -> str:
        """Why the cabinet is not getting our registers, if it is not."""
        if self._port.trouble or not self._slave:
            return self._port.trouble
        lately = [sign for sign in _SIGNS if self._now() - self._slave.heard.get(sign, -1e9) < _LATELY_S]
        if lately:
            return _SIGNS[lately[0]]
        silent = "it sends nothing; start its program, and check the A and B wires"
        return IDLE if "served" in self._slave.heard else silent

    def publish(self, estimate: Estimate) -> None:
        self._registers.estimate = estimate
        # A line that cannot go now never goes: by its turn it would be old.
        if not self._slave and not self._port.busy:
            line = estimate.as_of(self._now(), self._cautious).to_json().encode() + b"\n"
            line = b"\n" + line if self._cut_short else line
            if sent := self._port.write(line):
                self._cut_short = sent < len(line)

    def poll(self, ready: Collection[int]) -> list[Event]:
        data = self._port.read(ready)
        self.status.report(self._port.trouble)
        if not data or not self._slave:
            return []
        reply, written = self._slave.receive(data, self._now())
        if reply:
            self._port.write(reply)
        return list(written)

    def close(self) -> None:
        self._port.close()
