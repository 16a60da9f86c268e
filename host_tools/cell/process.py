"""The virtual cell in a process of its own, so that it takes no time from the service beside it."""

import multiprocessing
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

from edge.errors import UserError
from host_tools.cell.plan import Plan
from host_tools.cell.sent import Sent


@dataclass(frozen=True)
class Report:
    ended: bool  # the recording has run out
    answered: int = 0
    missed: int = 0
    registers: tuple[int, ...] = ()  # as the virtual cabinet last read them
    sent: tuple[Sent, ...] = ()  # since the report before


class RunningCell:
    def __init__(self, site: Path, pipe: "Connection[object, object]") -> None:
        self.site = site
        self.sent: list[Sent] = []
        self._pipe = pipe
        self._report = Report(ended=False)

    def report(self, wait: float | None = 0) -> Report:
        """The latest news, which comes ten times a second. Raises what went wrong in the cell."""
        while self._pipe.poll(wait):
            try:
                news, wait = self._pipe.recv(), 0
            except (EOFError, ConnectionError):
                raise UserError("the virtual cell's process has died; start it again") from None
            if isinstance(news, Exception):
                raise news
            assert isinstance(news, Report)
            self._report = news
            self.sent += news.sent
        return self._report


@contextmanager
def running_cell(plan: Plan) -> Iterator[RunningCell]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory(prefix="cotrust-") as folder:
        process = context.Process(target=_host, args=(Path(folder), plan, theirs), daemon=True)
        process.start()
        theirs.close()
        try:
            cell = RunningCell(Path(folder, "site.toml"), ours)
            cell.report(wait=None)
            yield cell
        finally:
            ours.close()  # its cue to stop
            process.join(5)


def _host(folder: Path, plan: Plan, pipe: "Connection[object, object]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from host_tools.cell.cell import Cell

    with suppress(ConnectionError):
        try:
            with Cell(folder, plan) as cell:
                while True:
                    cell.check()
                    ended, cabinet = cell.now() > cell.script.end, cell.cabinet
                    sent = tuple(cell.sent.popleft() for _ in range(len(cell.sent)))
                    pipe.send(
                        Report(ended, cabinet.answered, cabinet.missed, cabinet.registers, sent)
                        if cabinet
                        else Report(ended, sent=sent)
                    )
                    if pipe.poll(0.1):
                        return
        except (UserError, ModuleNotFoundError, OSError) as error:
            pipe.send(error)
