"""What tests in several folders share."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edge.formats import csv_writer

ROOT = Path(__file__).parent.parent
COTRUST = [sys.executable, "-m", "host_tools.cli"]


def cotrust(*arguments):
    return subprocess.run(
        [*COTRUST, *map(str, arguments)], cwd=ROOT, capture_output=True, text=True, timeout=600
    )


def json_lines(*arguments):
    done = cotrust(*arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def refusal(*arguments):
    """The one line with which the command fails."""
    done = cotrust(*arguments)
    assert done.returncode != 0
    assert len(done.stderr.splitlines()) == 1, done.stderr
    assert "; " in done.stderr  # the cause, then the cure
    return done.stderr


def copy_of_checkout(folder):
    """The files as they stand now, committed or not."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def eventually(probe, seconds=60, pause=0.02):
    """The first true thing that `probe` returns. The limit only ends a test that has failed."""
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


def pulses(t):
    return np.exp(-(((t % 0.8 - 0.4) / 0.02) ** 2))


def write_session(folder, seconds=6.0, start=0.0, **texts):
    """A CSV folder with ECG and GSR, and any other files given as text."""
    folder.mkdir(exist_ok=True)
    t = np.arange(0, seconds, 0.008)
    csv_writer.write_signal(folder, "ecg", [np.c_[start + t, pulses(t)]])
    csv_writer.write_signal(folder, "gsr", [np.c_[start + t, 5 + 0.1 * np.sin(t)]])
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return folder


@contextmanager
def running(*command, stdout=subprocess.DEVNULL):
    with subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=stdout) as process:
        try:
            yield process
        finally:
            process.terminate()
