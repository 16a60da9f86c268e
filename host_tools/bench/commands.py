"""The commands for pictures and studies, from their start to their end."""

import shutil
import sys
import tempfile
from pathlib import Path

from host_tools.bench import Rows, inputs
from host_tools.bench.files import MINUTES
from host_tools.bench.timing import COTRUST, RIVAL, Cost, beside, cost_of, installed, row

_PICTURES = (1, 100)  # a task has ten
_FEW, _MANY = 3, 120  # people; a study has a dozen


def commands() -> Rows:
    least = min(cost_of([*COTRUST, "--help"]) for _ in range(5))
    yield row("--help", least)
    yield row("Python's own start", min(cost_of([sys.executable, "-c", ""]) for _ in range(5)))
    with tempfile.TemporaryDirectory() as scratch:
        for count in _PICTURES:
            yield from _pictures(Path(scratch, f"towers{count}"), count)
        for minutes in MINUTES:
            path = inputs.write_live(Path(scratch, f"{minutes}.mcap"), minutes)
            yield row(f"correct, {minutes} minutes", _cotrust("correct", path, "--add", 1, "--layer", 1))
        yield from _study(Path(scratch), _FEW)


def study() -> Rows:
    """It needs 4 GB of scratch space, and as much memory."""
    with tempfile.TemporaryDirectory() as scratch:
        yield from _study(Path(scratch), _MANY)


def _pictures(folder: Path, count: int) -> Rows:
    what = f"{count} picture{'s' * (count > 1)}"
    yield row(f"sim towers, {what}", _cotrust("sim", "towers", "--count", count, "--out", folder))
    yield row(f"tower, {what}", ours := _cotrust("tower", folder / "images"))
    if installed("ultralytics"):
        theirs = cost_of([*RIVAL, "tower", folder / "images"])
        yield beside(f"tower, {what}", "Ultralytics' YOLOv5n", theirs.seconds, ours.seconds, "s")
    if installed("cv2"):
        from host_tools.chessboard import page

        page().reduce(2).save(board := folder / "board.png")
        boards = [shutil.copy(board, folder / f"{number}.png") for number in range(max(1, count // 10))]
        cost = _cotrust("calibrate", "camera", *boards, "--out", folder / "camera.json")
        yield row(f"calibrate camera, {len(boards)} of the board", cost)


def _study(scratch: Path, people: int) -> Rows:
    folder, what = scratch / "study", f"{people} people"
    yield row(
        f"sim cohort, {what}", _cotrust("sim", "cohort", "--people", people, "--seed", 4711, "--out", folder)
    )
    operator = min(folder.iterdir()).name
    cost = _cotrust("calibrate", "operator", folder, "--operator", operator, "--out", scratch / "profiles")
    yield row(f"calibrate operator, one of {what}", cost)
    if installed("jinja2", "scipy"):
        yield row(f"report, {what}", _cotrust("report", folder, "--out", scratch / "report.html"))
    if installed("torch", "litert_torch"):
        yield row(f"evaluate, {what}", _cotrust("evaluate", folder))
        yield row(f"train, {what}", _cotrust("train", folder, "--out", scratch / "bundle"))
    yield row(f"erase, one of {what}", _cotrust("erase", operator, folder, "--yes", home=scratch))


def _cotrust(*arguments: object, home: Path | None = None) -> Cost:
    """Never with this machine's own site, or with `home` its own state, which a command might change."""
    return cost_of([*COTRUST, *arguments], COTRUST_SITE="/dev/null", **({"HOME": str(home)} if home else {}))
