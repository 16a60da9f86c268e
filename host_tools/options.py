"""The commands and their options."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from host_tools.bench import BENCHMARKS, ON_REQUEST, USUAL

_ANY_FILE = "MCAP, a CSV folder, WFDB, EDF, BDF, XDF, MVNX, a Delsys export or a plain table"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def _between(low: float, high: float, kind: Callable[[str], float] = float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not from {low:g} to {high:g}")
        return value

    return number


def _pair(text: str) -> tuple[str, str]:
    kind, _, value = (part.strip() for part in text.partition("="))
    if kind.lower() not in ("ecg", "gsr", "emg") or not value:
        raise argparse.ArgumentTypeError(f"{text!r} must begin with ecg=, gsr= or emg=")
    return kind.lower(), value


def _unit(text: str) -> tuple[str, str]:
    return _pair(text) if "=" in text else ("", text)


# Options that several commands share.
_REPORTS, _SIGNALS, _OUT, _SEEDED, _PLAYING, _SITE, _BOARD = (
    argparse.ArgumentParser(add_help=False) for _ in range(7)
)
_SITE.add_argument(
    "--config", type=Path, metavar="FILE", help="the site file (the deployed one, or site.toml)"
)
_BOARD.add_argument("--port", type=Path, help="the board's, if it is not found or there are several")
_REPORTS.add_argument("--json", action="store_true", help="print one JSON object a line")
_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_SIGNALS.add_argument(
    "--channel",
    metavar="KIND=NAME",
    type=_pair,
    **_REPEATED,
    help='as in "gsr=hand GSR"; emg twice for left and right',
)
_SIGNALS.add_argument(
    "--unit",
    metavar="KIND=UNIT",
    type=_unit,
    **_REPEATED,
    help='as in gsr=kOhm, or "ecg=0.7 uV" for one count',
)
_SIGNALS.add_argument("--rate", type=_between(0.01, 50_000), metavar="HZ", help="of a plain table's rows")
_SIGNALS.add_argument(
    "--robot",
    type=_between(-100, 100),
    nargs=2,
    metavar=("X", "Y"),
    help="where it stands in an MVNX file, in metres",
)
_OUT.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new or empty folder")
_SEEDED.add_argument("--seed", type=_between(0, 2**31, int), default=0, help="for the random draws (0)")
_PLAYING.add_argument("--replay", type=Path, metavar="FILE", help="a recording to feed into the sensors")
_PLAYING.add_argument("--seconds", type=_between(0.1, 1e7), metavar="N", help="stop after this long")
_PLAYING.add_argument("--micropython", metavar="PROGRAM", help="run the firmware under this, not CPython")
_PLAYING.add_argument(
    "--fault", metavar="NAME", **_REPEATED, help="inject this every 16 s, as in usb-unplugged; or all"
)
_PLAYING.add_argument(
    "--conduct",
    action="store_true",
    help="add an Xsens suit, and a person who reacts to the robot's speed",
)


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cotrust", description="Tells a robot, live, how much its human partner trusts it.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for add in (_running, _in_the_field, _on_files, _for_models, _calibrating, _simulating):
        add(commands)
    return parser


def _command(under: Any, name: str, about: str, *shared: argparse.ArgumentParser) -> _Parser:
    return under.add_parser(name, help=about, description=about, parents=shared)


def _running(commands: Any) -> None:
    demo = _command(
        commands, "demo", "Run the whole chain in the virtual cell.", _PLAYING, _SIGNALS, _SEEDED, _REPORTS
    )
    demo.add_argument("--cabinet", type=Path, metavar="PORT", help="serve this port, not the virtual cabinet")
    demo.add_argument(
        "--bundle", type=Path, metavar="DIR", help="a trust bundle, in place of the shipped one"
    )

    demo.add_argument("--record", type=Path, metavar="DIR", help="keep the recordings of sessions here")

    run = _command(commands, "run", "Run the service on the Pi.", _SITE)
    run.add_argument(
        "--wait", action="store_true", help="start without devices that are missing, and wait for them"
    )
    _command(
        commands, "dashboard", "Print the dashboard's links, and a QR code for a tablet.", _SITE, _REPORTS
    )


def _in_the_field(commands: Any) -> None:
    flash = _command(
        commands,
        "flash",
        "Put the firmware on a board, verify it and run its self-test.",
        _BOARD,
        _SITE,
        _REPORTS,
    )
    flash.add_argument(
        "--uf2", type=Path, metavar="FILE", help="MicroPython, for a board that is blank or has an old one"
    )
    flash.add_argument("--drive", type=Path, metavar="DIR", help="a blank board's drive, if it is not found")
    flash.add_argument(
        "--pin",
        metavar="NAME=GPIO",
        **_REPEATED,
        help="as in gsr=27, where the wiring is not the reference's",
    )

    init = _command(
        commands, "init", "Write a commented site file from the devices that are found.", _BOARD, _SITE
    )
    init.add_argument("--cabinet", type=Path, metavar="PORT", help="the RS-485 adapter, if it is not found")
    init.add_argument(
        "--trigno", metavar="HOST", help="the Windows machine that runs the Trigno Control Utility"
    )
    init.add_argument("--state", type=Path, metavar="DIR", help="for recordings, profiles and tokens")
    doctor = _command(
        commands, "doctor", "Check every link, and name the cure for each fault.", _SITE, _REPORTS
    )
    doctor.add_argument(
        "--service", action="store_true", help="only wait for the service to prove itself, as deploy.sh does"
    )

    fetch = _command(
        commands, "fetch", "Get MediaPipe's face and pose models, for a camera on the operator.", _SITE
    )
    fetch.add_argument("--out", type=Path, metavar="DIR", help="in place of the site's folder for them")
    fetch.add_argument("--wheel", type=Path, metavar="FILE", help="take them from this, with no download")

    host = argparse.ArgumentParser(add_help=False)
    host.add_argument("host", metavar="HOST", help="a Pi that deploy.sh has set up, as you name it to ssh")
    pull = _command(
        commands, "pull", "Copy a Pi's recordings here. It resumes, and checks each file.", host, _REPORTS
    )
    pull.add_argument("folder", type=Path, metavar="DIR", help="where to keep them")
    push = _command(
        commands,
        "push",
        "Send a Pi a bundle or an operator's profile, which it checks first.",
        host,
        _REPORTS,
    )
    what = push.add_mutually_exclusive_group(required=True)
    what.add_argument(
        "bundle",
        type=Path,
        nargs="?",
        metavar="BUNDLE",
        help="a folder that train or fetch wrote, or a .profile",
    )
    what.add_argument(
        "--back",
        nargs="?",
        const="trust",
        choices=["trust", "detector"],
        help="return to the bundle before (trust)",
    )
    commands.add_parser("remote", parents=[_SITE], description="The Pi's end of pull and push.")


def _on_files(commands: Any) -> None:
    convert = _command(
        commands, "convert", "Write recordings of any format as MCAP or as CSV folders.", _SIGNALS
    )
    convert.add_argument("files", type=Path, nargs="+", metavar="FILE", help=_ANY_FILE)
    convert.add_argument("--out", type=Path, required=True, help="a new NAME.mcap, or a new folder")
    convert.add_argument("--mcap", action="store_true", help="fill that folder with MCAP files, not CSV")
    convert.add_argument("--operator", metavar="CODE", help="whose it is, in place of what the file says")
    convert.add_argument("--origin", choices=["people", "simulated", "proxy"], help="likewise")

    report = _command(
        commands, "report", "Write a study's statistics as one page, and its steps as one CSV.", _REPORTS
    )
    report.add_argument("folder", type=Path, metavar="DIR", help="a folder of recordings")
    report.add_argument(
        "--out", type=Path, default=Path("report.html"), help="NAME.html, or a folder (report.html)"
    )

    erase = _command(
        commands,
        "erase",
        "Delete all that is held on a person, and name the bundles trained on them.",
        _SITE,
        _REPORTS,
    )
    erase.add_argument("operator", metavar="OPERATOR", help="their code, in any letter case")
    erase.add_argument(
        "folders", type=Path, nargs="*", metavar="DIR", help="where to search, besides the site's own"
    )
    erase.add_argument("--dry-run", action="store_true", help="only say what would go")
    erase.add_argument("--yes", action="store_true", help="do not ask first")

    replay = _command(
        commands,
        "replay",
        "Run the pipeline over files, as fast as it can, as JSON lines.",
        _SIGNALS,
        _REPORTS,
    )
    replay.add_argument("files", type=Path, nargs="+", metavar="FILE", help=_ANY_FILE)
    replay.add_argument(
        "--topic", choices=["trust", "beats", "tower"], default="trust", help="what to print (trust)"
    )
    replay.add_argument(
        "--bundle", type=Path, metavar="DIR", help="a trust bundle, in place of the shipped one"
    )

    tower = _command(
        commands, "tower", "Find blocks, skews and the risk vector F in pictures or a video.", _REPORTS
    )
    tower.add_argument(
        "images",
        type=Path,
        nargs="+",
        metavar="IMAGE",
        help="successive steps of one task; or a folder, a video, or a recording with crops",
    )
    tower.add_argument(
        "--blocks", type=_between(1, 100, int), default=10, help="in a finished construction (10)"
    )
    tower.add_argument("--calibration", type=Path, metavar="FILE", help="as calibrate camera wrote it")
    tower.add_argument("--draw", type=Path, metavar="DIR", help="write each picture with what was seen in it")
    tower.add_argument(
        "--propose", type=Path, metavar="DIR", help="write each with draft labels, in YOLO's layout"
    )
    tower.add_argument("--block-mm", type=_between(1, 1000), default=40.0, help="a block's width (40)")
    tower.add_argument(
        "--detector", type=Path, metavar="DIR", help="a detector bundle, in place of the shipped one"
    )

    correct = _command(
        commands,
        "correct",
        "List a recording's blocks, or correct one. The recording itself is kept as it is.",
        _REPORTS,
    )
    correct.add_argument("file", type=Path, metavar="FILE", help="an MCAP recording")
    how = correct.add_mutually_exclusive_group()
    how.add_argument(
        "--add", type=_between(0, 1e7), metavar="SECONDS", help="a block that the camera missed then"
    )
    how.add_argument("--change", type=_between(1, 1e6, int), metavar="ROW", help="as the options below say")
    how.add_argument("--remove", type=_between(1, 1e6, int), metavar="ROW", help="a block or a collapse")
    how.add_argument("--reset", action="store_true", help="drop every correction that this command has made")
    correct.add_argument("--layer", type=_between(1, 100, int), help="from 1, on the table")
    correct.add_argument(
        "--offset", type=_between(-999, 999), metavar="MM", help="from the centre of its supports"
    )
    correct.add_argument("--by", choices=["person", "robot"], help="who placed it")
    correct.add_argument(
        "--collapsed", action=argparse.BooleanOptionalAction, help="it brought the construction down"
    )

    info = _command(commands, "info", "Say what a recording or a bundle holds.", _SIGNALS, _REPORTS)
    info.add_argument("file", type=Path, metavar="FILE", help=f"{_ANY_FILE}; or a bundle")


def _for_models(commands: Any) -> None:
    fusion = argparse.ArgumentParser(add_help=False)
    fusion.add_argument(
        "--encoder", choices=["lstm", "gru", "dense"], default="lstm", help="of motion, in fusion (lstm)"
    )
    train = _command(
        commands, "train", "Train a model, and export it as an int8 bundle.", _OUT, fusion, _SEEDED, _REPORTS
    )
    train.add_argument(
        "folder", type=Path, metavar="DIR", help="a study; images/ and labels/; or mitdb/ and nstdb/"
    )
    train.add_argument(
        "--model",
        choices=["default", "pptp", "fusion", "detector", "beats"],
        default="default",
        help="pptp and fusion are the two published ones (default)",
    )
    train.add_argument(
        "--epochs",
        type=_between(1, 1000, int),
        help="passes over the data, in place of the model's own number",
    )

    train.add_argument(
        "--from",
        dest="start",
        metavar="WEIGHTS",
        help="for the detector: a bundle, or Ultralytics' weights by name or path (the shipped one)",
    )

    evaluate = _command(
        commands,
        "evaluate",
        "Score a model on people it has not seen, beside the baselines.",
        fusion,
        _SEEDED,
        _REPORTS,
    )
    evaluate.add_argument("folder", type=Path, metavar="DIR", help="a folder of recordings")
    which = evaluate.add_mutually_exclusive_group()
    which.add_argument(
        "--model", choices=["default", "pptp", "fusion"], default="default", help="train this for each fold"
    )
    which.add_argument("--bundle", type=Path, metavar="DIR", help="score this bundle as it is")
    evaluate.add_argument(
        "--folds", type=_between(2, 999, int), help="(each person for up to ten, and else 5)"
    )
    evaluate.add_argument("--epochs", type=_between(1, 1000, int), help="as for train")
    evaluate.add_argument(
        "--tables", action="store_true", help="also the paper's tables I to IV, and a leaky split"
    )
    evaluate.add_argument(
        "--shuffle", action="store_true", help="shuffle the ratings, which must give chance"
    )
    evaluate.add_argument("--out", type=Path, metavar="NAME.html", help="write a page, with confusion plots")


def _calibrating(commands: Any) -> None:
    calibrate = _command(commands, "calibrate", "Recalibrate.")
    subjects = calibrate.add_subparsers(dest="kind", required=True, metavar="KIND")
    gsr = _command(
        subjects,
        "gsr",
        "Trim the Grove module and scale it with a resistor; the board keeps the result.",
        _BOARD,
        _SITE,
        _REPORTS,
    )
    gsr.add_argument(
        "--resistor", default="200k", metavar="OHMS", help="the one that you have, from 47k to 470k (200k)"
    )
    camera = _command(
        subjects,
        "camera",
        "Find the fixed camera's scale, tilt and distortion, from a printed board.",
        _SITE,
        _REPORTS,
    )
    camera.add_argument(
        "images",
        type=Path,
        nargs="*",
        metavar="IMAGE",
        help="the board in its place, then any of it elsewhere (one is taken now)",
    )
    camera.add_argument("--board", type=Path, metavar="NAME.pdf", help="only write the board, to print")
    camera.add_argument(
        "--square-mm", type=_between(5, 200), default=24.0, help="as it came out in print (24)"
    )
    camera.add_argument("--out", type=Path, metavar="NAME.json", help="in place of the site's")
    operator = _command(
        subjects,
        "operator",
        "Fit one person's profile, from a rest and ten or more ratings.",
        _SITE,
        _REPORTS,
    )
    operator.add_argument(
        "files", type=Path, nargs="*", metavar="FILE", help="recordings, or folders of them (the site's)"
    )
    operator.add_argument("--operator", metavar="CODE", help="whose, if the recordings are of several people")
    operator.add_argument(
        "--bundle", type=Path, metavar="DIR", help="in place of the site's, or the shipped one"
    )
    operator.add_argument(
        "--out", type=Path, metavar="DIR", help="the folder of profiles, in place of the site's"
    )


def _simulating(commands: Any) -> None:
    sim = _command(commands, "sim", "Make virtual devices, a simulated study or labelled images.")
    kinds = sim.add_subparsers(dest="kind", required=True, metavar="KIND")
    cell = _command(
        kinds, "cell", "Run virtual devices, with a site.toml for them.", _OUT, _PLAYING, _SIGNALS, _SEEDED
    )
    cell.add_argument(
        "--poll", action="store_true", help="poll the service as a cabinet would, instead of your program"
    )
    cell.add_argument("--blank", action="store_true", help="start with a new board, in its boot loader")
    cohort = _command(
        kinds, "cohort", "Write a simulated study, a CSV folder for each person.", _OUT, _SEEDED
    )
    cohort.add_argument(
        "--people", type=_between(1, 999, int), default=12, help="how many, at 35 MB each (12)"
    )
    cohort.add_argument(
        "--pace", type=_between(0.3, 10), default=1.0, help="scale every duration by this (1)"
    )
    cohort.add_argument("--conduct", action="store_true", help="also face, motion and the robot's context")
    cohort.add_argument(
        "--handover",
        action="store_true",
        help="in place of towers: the face-and-motion paper's trials, with pictures",
    )
    towers = _command(kinds, "towers", "Write labelled pictures of towers, in YOLO's layout.", _OUT, _SEEDED)
    towers.add_argument("--count", type=_between(1, 99_999, int), default=200, help="how many (200)")
    towers.add_argument(
        "--size",
        type=_between(64, 4096, int),
        nargs=2,
        default=(640, 480),
        metavar=("W", "H"),
        help="(640 480)",
    )

    bench = _command(commands, "bench", "Measure speed and accuracy on this machine.", _REPORTS)
    bench.add_argument(
        "--only",
        choices=list(BENCHMARKS),
        action="append",
        metavar="NAME",
        help=f"one of {', '.join(USUAL)}, which otherwise all run; or {', '.join(ON_REQUEST)}",
    )
    bench.add_argument(
        "--seconds", type=_between(5, 1e5), default=30.0, metavar="N", help="of each live run (30)"
    )
    bench.add_argument("--hours", type=_between(0.1, 100), default=8.0, metavar="N", help="of the shift (8)")
