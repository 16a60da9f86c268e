"""The battery's gauge on I²C, which is only ever read: a MAX1704x, or an INA219 across lithium cells."""

from collections import deque
from collections.abc import Callable, Collection
from statistics import fmean

import numpy as np
from smbus2 import SMBus

from edge.events import Charge, Event
from edge.link import Now, Status
from edge.site import BatterySite

EVERY_S = 5.0
_ADDRESSES = {"max1704x": 0x36, "ina219": 0x40}
_VOLTS, _CHARGE = 0x02, 0x04
# An INA219 knows no charge. This is a lithium-ion cell's volts under a light load, and its percent.
_CURVE = (3.2, 3.4, 3.55, 3.7, 3.85, 4.0, 4.15), (0, 5, 15, 40, 65, 85, 100)
_CELL_VOLTS = 2.8, 4.5
# A sag under load passes, and a charger shows as a rise.
_READINGS, _RISE = 6, 0.02


class Battery:
    def __init__(self, site: BatterySite, now: Now, submit: Callable[[Callable[[], None]], None]) -> None:
        """`submit` runs a job away from the loop, since a bus that is stuck blocks."""
        self.status = Status("battery")
        self.charge: Charge | None = None
        self._site, self._now, self._submit = site, now, submit
        self._readings: deque[tuple[float, float] | str] = deque()
        self._recent: deque[float] = deque(maxlen=_READINGS)
        self._due = 0.0

    @property
    def low(self) -> bool:
        return bool(self.charge and self.charge.percent <= self._site.shutdown_percent + 10)

    @property
    def flat(self) -> bool:
        """Time to shut down."""
        recent, half = list(self._recent), _READINGS // 2
        low = len(recent) == _READINGS and max(recent) <= self._site.shutdown_percent
        return low and fmean(recent[half:]) < fmean(recent[:half]) + _RISE

    def descriptors(self) -> list[int]:
        return []

    def poll(self, ready: Collection[int]) -> list[Event]:
        if self._now() >= self._due:
            self._due = np.inf
            self._submit(lambda: self._readings.append(read_gauge(self._site)))
        if not self._readings:
            return []
        self._due = self._now() + EVERY_S
        if isinstance(reading := self._readings.popleft(), str):
            self.charge = None
            self._recent.clear()
            self.status.report(reading)
            return []
        self.charge = Charge(self._now(), *reading)
        self._recent.append(self.charge.percent)
        self.status.report("")
        return [self.charge]

    def close(self) -> None:
        pass


def read_gauge(site: BatterySite) -> tuple[float, float] | str:
    """Percent and volts, or the trouble."""
    address = site.address or _ADDRESSES[site.gauge]
    try:
        with SMBus(str(site.bus)) as bus:
            # High byte first, which SMBus's own word read is not.
            voltage, charge = (
                int.from_bytes(bus.read_i2c_block_data(address, at, 2)) for at in (_VOLTS, _CHARGE)
            )
    except (FileNotFoundError, PermissionError) as error:
        return f"cannot open {site.bus} ({error.strerror}); turn I2C on in raspi-config"
    except OSError:
        return f"no gauge answers at {address:#04x}; check its wires, battery.gauge and battery.address"
    if site.gauge == "ina219":
        cell = (voltage >> 3) * 0.004 / site.cells
        percent = float(np.interp(cell, *_CURVE))
    else:
        cell, percent = voltage * 78.125e-6, min(100.0, charge / 256)
    if not _CELL_VOLTS[0] <= cell <= _CELL_VOLTS[1]:
        return f"{cell:.2f} V a cell is no lithium battery; connect it, or correct battery.cells"
    return round(percent, 2), round(cell * site.cells, 3)
